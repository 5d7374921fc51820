"""A model in a list: what it can do, and how it would run here."""

from collections.abc import Sequence

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.widgets import ElidedLabel, Item, Label, column, frame, row


def model_card(
    model: Model, judgement: Judgement | None, facts: Sequence[str], *controls: Item
) -> QFrame:
    pills = [verdict(judgement)] if judgement and not judgement.measured else []
    pills += [Label(_("Sees images"), "pill")] if model.projector else []
    pills += [Label(_("Thinks"), "pill")] if model.thinks else []
    if judgement and judgement.measured and judgement.speed:
        speed = _("{speed:.0f} tokens/s, measured here").format(
            speed=max(1, judgement.speed.writes)
        )
        facts = [*facts, speed]
    line = (
        Label(str(model.problem), "problem", wrap=True)
        if model.problem
        else Label(" · ".join(facts), "quiet", wrap=True)
    )
    return plain_card(model.title, pills, line, *controls)


def plain_card(title: str, pills: Sequence[Label], line: Label, *controls: Item) -> QFrame:
    layout = row(
        column(_Heading(title, pills), line, spacing=4), *controls, margins=(16, 12, 16, 12)
    )
    layout.setStretch(0, 1)
    card = frame("card", layout)
    card.setAccessibleName(title)
    return card


def verdict(judgement: Judgement) -> Label:
    words = {
        Fit.WELL: _("Runs well"),
        Fit.SLOW: _("Slow here"),
        Fit.TOO_LARGE: _("Too large"),
        Fit.NO_ENGINE: _("No engine runs it here"),
    }
    return Label(words[judgement.fit], "good-pill" if judgement.fit is Fit.WELL else "warning-pill")


class _Heading(QFrame):
    """The pills go under the title when they would squeeze it."""

    def __init__(self, title: str, pills: Sequence[Label]) -> None:
        super().__init__()
        self._labels = [ElidedLabel(title, "strong"), *pills]
        self._layout = row(self._labels[0], row(*pills, None, spacing=6), spacing=6)
        self._layout.setStretch(1, 1)
        self.setLayout(self._layout)
        self.setMinimumWidth(120)

    def resizeEvent(self, event: QResizeEvent) -> None:
        cramped = sum(label.sizeHint().width() + 6 for label in self._labels) > self.width()
        self._layout.setDirection(
            QBoxLayout.Direction.TopToBottom if cramped else QBoxLayout.Direction.LeftToRight
        )
