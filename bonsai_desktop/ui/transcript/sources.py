"""What a reply was given of the person's documents: one folded line, and chips that open it."""

import functools
from collections.abc import Callable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.chat.citations import label_of
from bonsai_desktop.chat.parts import Source, Sources
from bonsai_desktop.chat.sources.wording import extent_of, gaps_in
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.flow import Flow
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Button, Label, column, row, set_tip

SHOWN_OF_PASSAGE = 240
MOST_CHIPS = 60

Show = Callable[[Source], None]


class SourceChips(Flow):
    def __init__(self, show: Show) -> None:
        super().__init__()
        self._show = show
        self._shown: object = None

    def say(self, sources: Mapping[int, Source], width: int, offer: Offer | None = None) -> None:
        if self._shown != (now := (sources, offer and offer[0])):
            self._shown = now
            chips = [self._chip(source) for source in [*sources.values()][:MOST_CHIPS]]
            self.set_parts([*chips, *([Button(*offer, "quiet")] if offer else [])])
        self.fit(width)

    def _chip(self, source: Source) -> QWidget:
        chip = Button(label_of(source), functools.partial(self._show, source), "source")
        words = " ".join(source.excerpt.split())
        set_tip(chip, words[:SHOWN_OF_PASSAGE] + "…" * (len(words) > SHOWN_OF_PASSAGE))
        return chip


class SearchLine(QFrame):
    """What was left out is said beneath it, also while it is folded."""

    flipped = Signal()

    def __init__(self, show: Show) -> None:
        super().__init__()
        self.is_open = False
        self.chips = SourceChips(show)
        self._toggle = Button(_("Details"), self._flip, "quiet", "chevron-right")
        self._plain, self._gaps = Label(kind="quiet"), Label(kind="problem", wrap=True)
        self.setLayout(
            column(row(self._toggle, self._plain, None), self._gaps, self.chips, spacing=4)
        )
        self.hide()

    def say(self, given: Sources | None, width: int, read_all: Offer | None) -> None:
        self.setVisible(bool(given))
        if given:
            self._toggle.set_label(extent_of(given))
            self._toggle.setVisible(bool(given.sources))
            self._plain.show_text("" if given.sources else extent_of(given))
            self._gaps.show_text(gaps_in(given))
            found_nothing = given.coverage and given.coverage.no_match
            sources = dict(enumerate(given.sources, 1)) if self.is_open else {}
            self.chips.say(sources, width, read_all if self.is_open or found_nothing else None)

    def _flip(self) -> None:
        self.is_open = not self.is_open
        self._toggle.set_icon_name("chevron-down" if self.is_open else "chevron-right")
        self.flipped.emit()
