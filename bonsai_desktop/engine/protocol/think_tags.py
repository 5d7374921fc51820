"""Parts thinking from the answer where a server leaves it in the text, between <think> tags."""

from collections.abc import Iterator

from bonsai_desktop.engine.events import Text, Thinking

OPEN, CLOSE = "<think>", "</think>"


class ThinkTags:
    """Takes text in any pieces. Only a tag at the very start counts: later, it is a subject."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = False
        self._answering = False

    def feed(self, piece: str) -> Iterator[Thinking | Text]:
        text, self._held = self._held + piece, ""
        if not (self._thinking or self._answering):
            if (start := text.lstrip()).startswith(OPEN):
                self._thinking, text = True, start[len(OPEN) :]
            elif OPEN.startswith(start):
                self._held = text
                return
        if self._thinking:
            thought, closed, text = text.partition(CLOSE)
            if not closed and CLOSE.startswith(thought[(at := thought.rfind("<")) :]) and at >= 0:
                thought, self._held = thought[:at], thought[at:]
            if thought:
                yield Thinking(thought)
            self._thinking = not closed
        self._answering = not self._thinking
        if text:
            yield Text(text)

    def end(self) -> Iterator[Thinking | Text]:
        """What looked like the start of a tag, and was not."""
        held, self._held = self._held, ""
        if held:
            yield Thinking(held) if self._thinking else Text(held)
