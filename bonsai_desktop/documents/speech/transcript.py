"""Has the worker write a recording down. The sound reaches it through a pipe."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.documents.readers.refusals import RefusalCause, refusal
from bonsai_desktop.documents.speech.model import unloadable, usable_file
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker

# For half a minute of sound.
PIECE_SECONDS = 600.0
# What whisper.cpp logs when the file is at fault.
_NOT_LOADED = "failed to load model"
# Chinese and Japanese put no space between sentences.
_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])")


@dataclass(frozen=True)
class Transcript:
    # The second at which each line begins, and its words.
    lines: list[tuple[float, str]]
    seconds: float
    is_cut_short: bool

    def words(self) -> str:
        return _UNSPACED.sub("", " ".join(text for _start, text in self.lines))

    def with_times(self) -> str:
        """For a model, and so not translated."""
        length = clock_text(self.seconds)
        lines = [f"[A recording, {length} long, as a speech model heard it]"]
        lines += (f"[{clock_text(start)}] {text}" for start, text in self.lines)
        if self.is_cut_short:
            lines.append(f"[The file seems damaged or cut short. Nothing after {length} was read.]")
        return "\n".join(lines) + "\n"


async def transcribe(
    home: Home, data: bytes, name: str, on_progress: Callable[[int], object] = lambda percent: None
) -> Transcript:
    """`data` is a sound file. Cancelling ends the worker."""
    model, loop = await asyncio.to_thread(usable_file, home), asyncio.get_running_loop()
    lines: list[tuple[float, str]] = []
    said: dict[str, Any] = {}
    is_running = True

    def hear(report: dict[str, Any]) -> None:
        said.update(report)
        lines.extend((start, text) for start, text in report.get("lines", ()))
        if "done" in report and is_running and not deadline.expired():
            deadline.reschedule(loop.time() + PIECE_SECONDS)
            on_progress(min(99, int(100 * said["done"] / max(1, said["seconds"]))))

    try:
        async with asyncio.timeout(PIECE_SECONDS) as deadline:
            await run_worker("documents.speech.worker", [str(model)], hear, data)
    except TimeoutError as error:
        raise refusal(RefusalCause.TOO_SLOW, name) from error
    except WorkerFailedError as error:
        if _NOT_LOADED in (details := str(error)[-4_000:]):
            raise unloadable(details) from error
        advice = _("Close other programs to free memory, and try again.")
        raise BonsaiError(_("Speech to text broke off."), advice, details=details) from error
    finally:
        is_running = False
    if "refused" in said:
        raise refusal(RefusalCause(said["refused"]), name, said["details"])
    return Transcript(lines, said["done"], said["is_cut_short"])


def clock_text(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
