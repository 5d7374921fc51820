"""Parts thinking from the answer where a server leaves it in the text, between <think> tags."""

import re
from collections.abc import Iterator

from bonsai_desktop.engine.events import Text, Thinking

OPEN, CLOSE = "<think>", "</think>"

# An answer that begins like this speaks of the tags.
_SUBJECTS = tuple(
    OPEN + words for words in (" and ", " or ", " is a", " tag ", " tags ", f"...{CLOSE} ")
)
_QUOTES = {"`": "`", '"': '"', "'": "'", "“": "”", "「": "」"}
# With the answer's first sign, which tells it from a sentence that goes on.
_CLOSE_ON_ITS_LINE = re.compile(rf"\n{CLOSE}(?=(?P<gap>[ \t\r]*\n\s*)(?P<first>\S)|[^\W_a-z])")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[^`\n]*$", re.MULTILINE)


class ThinkTags:
    """Takes text in any pieces. Only a tag at the very start counts: later, it is a subject."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = False
        self._answering = False
        # The thought's last sign so far.
        self._last = ""

    def feed(self, piece: str) -> Iterator[Thinking | Text]:
        return self._read(self._held + piece, ended=False)

    def end(self) -> Iterator[Thinking | Text]:
        """What was held back, because it could still have become something else."""
        return self._read(self._held, ended=True)

    def _read(self, text: str, *, ended: bool) -> Iterator[Thinking | Text]:
        self._held = ""
        if not (self._thinking or self._answering):
            start = text.lstrip()
            if not ended and any(subject.startswith(start) for subject in _SUBJECTS):
                self._held = text
                return
            if start.startswith(OPEN) and not start.startswith(_SUBJECTS):
                self._thinking, text = True, start[len(OPEN) :]
        if self._thinking:
            at, closed = self._end_of_thought(text, ended)
            if thought := text[:at]:
                self._last = thought[-1]
                yield Thinking(thought)
            if not closed:
                self._held = text[at:]
                return
            self._thinking, text = False, text[at + len(CLOSE) :]
        self._answering = True
        if text:
            yield Text(text)

    def _end_of_thought(self, text: str, ended: bool) -> tuple[int, bool]:
        """How much is surely thought, and whether the closing tag follows that."""
        for tag in re.finditer(CLOSE, text):
            quote = _QUOTES.get(text[tag.start() - 1] if tag.start() else self._last)
            if quote and tag.end() == len(text) and not ended:
                return tag.start(), False
            if not (quote and text.startswith(quote, tag.end())):
                return tag.start(), True
        at = text.rfind("<")
        return (at if at >= 0 and not ended and CLOSE.startswith(text[at:]) else len(text)), False


def unopened_thought(text: str) -> tuple[str, str] | None:
    """The thought and the answer so far, if the template wrote <think> and the model only its end.

    None if the tag is merely quoted: in code, after a colon, or within a sentence.
    """
    for tag in _CLOSE_ON_ITS_LINE.finditer(text):
        thought = text[: tag.start()]
        if OPEN in thought:
            return None
        in_code = len(_FENCE.findall(thought)) % 2
        introduced = thought.rstrip().endswith((":", "\uff1a"))
        goes_on = tag["gap"] and tag["gap"].count("\n") == 1 and not _can_begin(tag["first"])
        if not (in_code or introduced or goes_on):
            return thought, text[tag.end() :].lstrip()
    return None


def _can_begin(sign: str) -> bool:
    return not sign.islower() and sign not in "\"'”,."
