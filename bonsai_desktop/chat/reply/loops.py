"""Notices a model that has begun to write the same thing over and over."""

from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

# In characters: how much must be nothing but repeats, and the longest thing that is repeated.
# Shorter runs are usual in tables, songs and data.
_LOOPS = ((4_000, 1_000), (12_000, 4_000))
_LOOK_EVERY = 200


class LoopWatch:
    """Counts only what is written from now on, so that Continue gets further."""

    def __init__(self, reply: Message) -> None:
        self._reply = reply
        self._starts = len(reply.text), len(reply.thinking)
        self._looked = sum(self._starts)

    def check(self) -> None:
        """Raises if the reply's text or thinking ends in a loop."""
        texts = self._reply.text, self._reply.thinking
        if (size := sum(map(len, texts))) >= self._looked + _LOOK_EVERY:
            self._looked = size
            if any(map(ends_in_loop, texts, self._starts)):
                raise BonsaiError(
                    _("The model began to repeat itself, so Bonsai stopped it."),
                    _("Try again, or ask in other words."),
                )


def ends_in_loop(text: str, start: int = 0) -> bool:
    for length, longest in _LOOPS:
        if len(text) - start >= length:
            tail = text[-length:]
            period = tail.find(tail[:-longest], 1)
            if period > 0 and tail[period:] == tail[:-period]:
                return True
    return False
