"""What a reply shows beside its text once it has searched, called a tool or asked for approval."""

from collections.abc import Callable

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import Message, ReplyState
from bonsai_desktop.chat.support import listed_under, pinpointed
from bonsai_desktop.ui.common.widgets import Label, column, fill
from bonsai_desktop.ui.transcript.approval import ApprovalCard
from bonsai_desktop.ui.transcript.asides import Asides, remarks_on, source_lines, tool_lines
from bonsai_desktop.ui.transcript.row_actions import RowActions
from bonsai_desktop.ui.transcript.sources import SearchLine, SourceChips


class StepViews:
    """The row places `searched`, `above_text` and `below_text`."""

    def __init__(self, reply: Message, actions: RowActions, flipped: Callable[[], None]) -> None:
        self._reply, self._actions = reply, actions
        self.searched = SearchLine(actions.show_source)
        self._tools, self._sources = Asides(), Asides()
        for folding in (self.searched, self._tools, self._sources):
            folding.flipped.connect(flipped)
        self._given = SourceChips(lambda it: actions.show_source(pinpointed(it, reply.text)))
        self._listed: list[Source] = []
        self._listed_for: object = None
        self._remarks = Label(kind="problem", wrap=True)
        self._approval = ApprovalCard(actions.start)
        self._charts = column(spacing=8)
        self.above_text = column(self._tools, self._remarks, spacing=6)
        below = self._charts, self._approval, self._given, self._sources
        self.below_text = column(*below, spacing=6)

    def update(self, width: int) -> None:
        reply = self._reply
        self._tools.say([*tool_lines(reply.steps)])
        self._sources.say([*source_lines(reply.steps)])
        self._remarks.show_text(remarks_on(reply.steps))
        self._approval.ask(reply.approval)
        self._show_charts()
        self._show_given(width)

    def _show_given(self, width: int) -> None:
        reply, is_over = self._reply, self._reply.state is not ReplyState.WRITING
        given = None if reply.preparing and not reply.has_begun else reply.given
        self.searched.say(
            given, width, self._actions.offer_to_read_all(reply) if given and is_over else None
        )
        if self._listed_for != (now := (is_over, reply.text, reply.steps)):
            self._listed_for = now
            self._listed = listed_under(reply) if is_over and reply.text and reply.steps else []
        self._given.say(dict(enumerate(self._listed, 1)), width)

    def _show_charts(self) -> None:
        for chart in self._reply.charts[self._charts.count() :]:
            from bonsai_desktop.ui.charts.card import ChartCard

            fill(self._charts, card := ChartCard(chart, self._actions.start))
            card.show()
