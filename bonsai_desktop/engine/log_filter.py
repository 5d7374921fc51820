"""Keeps chat text out of the engine's output, which quotes what it cannot parse."""

import re
import time

CUT = " […]"
# Minutes, seconds and milliseconds since the engine's start, and the level.
_RECORD = re.compile(r"(\d{1,9})\.(\d\d)\.(\d{3})\.\d{3} ([A-Z]) ")
# How a record begins on builds that write no time.
_UNTIMED_RECORD = re.compile(r"(?:srv|slot) +\S+:")
_QUOTING = re.compile(
    r"Failed to parse \w+|unparsed \S+ output|after accepting piece|Invalid diff"
    r"|not as expected|error parsing grammar|last read|schema conversion"
)
# These parts compute, and never see text.
_TEXTLESS = re.compile(
    r"(?:ggml|llama_(?!grammar)|CUDA|ROCm|SYCL|alloc|graph_|sched_|process_ubatch|decode|clip)"
)
# `function: what went wrong`. Whatever follows a further colon may be a quotation.
_HEADING = re.compile(r"[^:]*:[^:]*")
_HARMLESS = re.compile(
    r": (?:vk::[\w:]+ Error\w+|vk::\w+Error|Compute error|std::bad_alloc|bad allocation"
    r"|Invalid API Key|request \(\d+ tokens\) exceeds the available context size)"
)


class LogFilter:
    """For one process. Takes its lines in order, on one thread."""

    def __init__(self) -> None:
        # Until it is set, the engine has been given nothing to quote.
        self.serving = False
        self._began = time.time()
        # While the lines of a quotation go by: its time, or -1 on a build that writes none.
        self._quoted_at: float | None = None

    def clean(self, line: str) -> str | None:
        """None for a line that is left out."""
        record = _RECORD.match(line)
        stamp = 60 * int(record[1]) + int(record[2]) + int(record[3]) / 1000 if record else -1
        if self._quoted_at is not None:
            # A quotation may itself look like a log, but hardly like one of this moment.
            timely = record and self._quoted_at <= stamp <= time.time() - self._began + 1
            if not (timely or (self._quoted_at < 0 and _UNTIMED_RECORD.match(line))):
                return None
            self._quoted_at = None
        end = len(line)
        if record and self.serving:
            if record[4] == "D":
                self._quoted_at = stamp
                return None
            if record[4] in "WE":
                end = _safe_end(line, record.end())
        if quoting := _QUOTING.search(line, 0, end):
            end = quoting.end()
        elif end == len(line):
            return line
        self._quoted_at = stamp
        return line[:end] + CUT


def _safe_end(line: str, start: int) -> int:
    if _TEXTLESS.match(line, start) or not (heading := _HEADING.match(line, start)):
        return len(line)
    return (_HARMLESS.match(line, heading.end()) or heading).end()


def without_chat(output: str) -> str:
    """For output that has been gathered already. It knows only the usual quotations."""
    return re.sub(rf"(?s)({_QUOTING.pattern}).*?(?=\n\d+\.\d\d\.\d{{3}}|\Z)", rf"\1{CUT}", output)
