"""A row of cards, of which one is chosen."""

import functools
from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy

from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import Action, Button, Label, column

NARROWEST = 150


class _Tile(Button):
    def __init__(self, title: str, words: str, action: Action) -> None:
        super().__init__("", action, "tile")
        self.words = Label(words, "quiet", wrap=True)
        self._inside = column(
            Label(title, "strong", wrap=True), self.words, None, spacing=4, margins=(14, 12, 10, 8)
        )
        self.setLayout(self._inside)
        self.setAccessibleName(title)
        self.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)

    def sizeHint(self) -> QSize:
        return self._inside.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self._inside.minimumSize().height())


class Tiles(QFrame):
    """A choice between a few cards."""

    def __init__(
        self, options: Mapping[str, tuple[str, str]], choose: Callable[[str], None]
    ) -> None:
        """`options` maps a value to its title and a line on it."""
        super().__init__()
        self.tiles = {
            v: _Tile(*words, functools.partial(choose, v)) for v, words in options.items()
        }
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(8)
        self._arrange(len(options))

    def mark(self, chosen: str) -> None:
        for value, tile in self.tiles.items():
            tile.setChecked(value == chosen)

    def resizeEvent(self, event: QResizeEvent) -> None:
        count = len(self.tiles)
        self._arrange(
            count if self.width() >= count * theme.px(NARROWEST) or count % 2 else count // 2
        )

    def _arrange(self, columns: int) -> None:
        for index, tile in enumerate(self.tiles.values()):
            self._grid.addWidget(tile, *divmod(index, columns))
