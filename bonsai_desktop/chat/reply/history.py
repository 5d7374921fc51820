"""The ways to give a branch to the model: whole, or with one of its summaries for its start."""

import copy
from collections.abc import Iterator, Sequence

from bonsai_desktop.chat.records import Message


def summarised_in(branch: Sequence[Message]) -> int:
    """For how many messages its newest summary stands in."""
    return next((at + 1 for at in reversed(range(len(branch))) if branch[at].summary), 0)


def ways_to_give(branch: Sequence[Message]) -> Iterator[list[Message]]:
    """The one that loses least comes first. In each, the newest summary is the one to use."""
    for count in (0, *(at + 1 for at, message in enumerate(branch) if message.summary)):
        yield with_summarised(branch, count)


def with_summarised(branch: Sequence[Message], count: int) -> list[Message]:
    """Without later summaries, and without token counts that were taken with another."""
    way, newest = list(branch), count
    for at in range(count, len(branch)):
        message = branch[at]
        counted_with = newest if message.summarised is None else message.summarised
        if message.summary or (message.tokens and counted_with != count):
            way[at] = copy.copy(message)
            way[at].summary, way[at].tokens = "", message.tokens * (counted_with == count)
        newest = at + 1 if message.summary else newest
    return way


def is_summary_in_use(branch: Sequence[Message], message: Message) -> bool:
    """Whether the branch's last reply was written with this message's summary."""
    count = next((m.summarised for m in reversed(branch) if m.summarised is not None), None)
    return count is None or message in branch[count - 1 : count]
