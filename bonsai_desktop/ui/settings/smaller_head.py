"""The offer to give an 8 GB card's model a smaller draft head, and how far that is."""

from PySide6.QtWidgets import QFrame, QProgressBar

from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.plan import Plan
from bonsai_desktop.engine.setup.head_shrinker import ShrinkStep
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import pages, size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import card
from bonsai_desktop.ui.common.widgets import Button, Label, column, row


class SmallerHeadCard(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._shrinker = context.services.head_shrinker
        self._offer: tuple[Attempt, Plan] | None = None
        self._was_busy = False
        self._words = Label(kind="quiet", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName(_("Making the model smaller"))
        self._start = Button(_("Make it smaller"), self._begin)
        self._cancel = Button(_("Cancel"), self._shrinker.cancel)
        self._outcome = Notice()
        title = Label(_("More pages at full speed"), "strong", wrap=True)
        line = row(
            column(title, self._bar, self._words, spacing=4), self._start, self._cancel, spacing=12
        )
        line.setStretch(0, 1)
        self._card = card(line)
        self.setLayout(column(self._outcome, self._card, spacing=8))
        context.listen(self._shrinker.changed, self._refresh)
        self._refresh()

    def offer(self, attempt: Attempt, better: Plan | None) -> None:
        """`better` is the launch with the smaller head, if that helps."""
        self._offer = (attempt, better) if better else None
        self._refresh()

    def _begin(self) -> None:
        if self._offer:
            self._shrinker.start(self._offer[0].model)
            self._cancel.setFocus()

    def _refresh(self) -> None:
        shrinker, busy = self._shrinker, self._shrinker.busy
        if busy:
            self._outcome.hide()
        elif self._was_busy:
            self._show_outcome()
        self._was_busy = busy
        self._start.setVisible(not busy)
        self._cancel.setVisible(busy)
        self._bar.setVisible(busy)
        # The test has no measure, so the bar only moves.
        self._bar.setMaximum(100 if shrinker.step is ShrinkStep.WRITING else 0)
        self._bar.setValue(shrinker.percent)
        self._words.setText(self._text())
        self._card.setVisible(busy or bool(self._offer))
        self.setVisible(not (self._card.isHidden() and self._outcome.isHidden()))

    def _show_outcome(self) -> None:
        if problem := self._shrinker.problem:
            text = _("{problem} Your model is unchanged.").format(problem=problem)
            self._outcome.tell(text, kind="warning", details=problem.details)
        elif self._shrinker.step is ShrinkStep.DONE:
            self._offer = None
            done = _("The model is smaller now, and more of a chat runs at full speed.")
            self._outcome.tell(done)

    def _text(self) -> str:
        if self._shrinker.step is ShrinkStep.WRITING:
            return _("Writing the smaller file. You can go on chatting.")
        if self._shrinker.step is ShrinkStep.TESTING:
            return _("Testing the smaller file. Chats wait until that is done.")
        if not self._offer:
            return ""
        attempt, better = self._offer
        gain = _("It would then fit this card with its fastest settings.")
        before, after = (plan.vram_line or plan.context for plan in (attempt.plan, better))
        if not attempt.plan.reduced and pages(after) > pages(before):
            gain = _("Full speed then lasts for {after} pages of a chat, not {before}.").format(
                after=pages(after), before=pages(before)
            )
        elif not attempt.plan.reduced:
            gain = _("A little more of a chat then runs at full speed.")
        return _(
            "Bonsai can shrink the part of the model that guesses ahead. {gain} Answers stay as "
            "good. This replaces the model's file, and needs {size} of free disk meanwhile."
        ).format(gain=gain, size=size_text(attempt.model.size))
