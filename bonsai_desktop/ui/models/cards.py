"""A model in a list: what it can do, and how it would run here."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.engine.setup.advice import GOOD_WRITING, Fit, Judgement
from bonsai_desktop.engine.setup.shortlist import Merit, Suggestion
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.reflow import WordsAndControls, WrappingRow
from bonsai_desktop.ui.common.widgets import Button, Item, Label, column, icon_button, row, set_tip
from bonsai_desktop.ui.models.wording import good_for, merit_text, speed_text

# Of a card's button. Only the words grow with the text size.
ACTION_WORDS, ACTION_PADDING = 66, 32


def model_card(
    model: Model,
    judgement: Judgement | None,
    facts: Sequence[str],
    *controls: Item,
    suggestion: Suggestion | None = None,
) -> QFrame:
    pills = []
    if suggestion:
        kind = "good-pill" if suggestion.merit is Merit.RECOMMENDED else "pill"
        pills.append(Label(merit_text(suggestion.merit), kind))
    pills += [verdict(judgement)] if judgement and judgement.fit is not Fit.WELL else []
    pills += [Label(_("Sees images"), "pill")] if model.projector else []
    pills += [Label(_("Thinks"), "pill")] if model.thinks else []
    line = (
        Label(str(model.problem), "problem", wrap=True)
        if model.problem
        else facts_line(model, judgement, facts)
    )
    about = good_for(suggestion) if suggestion else ""
    return plain_card(model.title, pills, line, *controls, about=about)


def facts_line(model: Model, judgement: Judgement | None, more: Sequence[str] = ()) -> Label:
    size = size_text(model.total_size) if model.size else ""
    speed = speed_text(judgement) if judgement else ""
    line = Label(" · ".join(fact for fact in (size, speed, *more) if fact), "quiet", wrap=True)
    if speed and judgement and judgement.speed:
        tip = _("The speed is an estimate until the model has run here.")
        if judgement.measured:
            tip = _("Measured here: {speed:.1f} tokens a second")
        set_tip(line, tip.format(speed=judgement.speed.writes))
    return line


def plain_card(
    title: str, pills: Sequence[Label], line: Label, *controls: Item, about: str = ""
) -> QFrame:
    words = column(
        WrappingRow(Label(title, "strong", wrap=True), *pills),
        *([Label(about, wrap=True)] if about else []),
        line,
        spacing=4,
    )
    card = WordsAndControls(words, *controls, margins=(16, 12, 16, 12))
    card.setProperty("kind", "card")
    card.setAccessibleName(title)
    return card


def verdict(judgement: Judgement) -> Label:
    writes_well = judgement.speed and judgement.speed.writes >= GOOD_WRITING
    words = {
        Fit.WELL: _("Runs well"),
        Fit.SLOW: _("Slow with images") if writes_well else _("Slow here"),
        Fit.TOO_LARGE: _("Too large"),
        Fit.NO_ENGINE: _("Cannot run here"),
    }
    return Label(words[judgement.fit], "good-pill" if judgement.fit is Fit.WELL else "warning-pill")


def more_button(title: str) -> Button:
    return icon_button("ellipsis", _("More for {model}").format(model=title), None, "")


class Controls(QFrame):
    """A card's action and its menu. Each keeps its place when it is absent, so that cards align."""

    def __init__(self, action: QWidget | None, more: Button | None = None) -> None:
        super().__init__()
        self._slot = QFrame()
        self._slot.setLayout(row(action))
        self._slot.setMinimumWidth(theme.px(ACTION_WORDS) + ACTION_PADDING)
        if not more:
            more = more_button("")
            policy = more.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            more.setSizePolicy(policy)
            more.hide()
        layout = row(self._slot, more)
        layout.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(layout)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange:
            self._slot.setMinimumWidth(theme.px(ACTION_WORDS) + ACTION_PADDING)
        super().changeEvent(event)
