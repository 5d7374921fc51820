"""Small widgets side by side, in as many lines as it takes."""

from collections.abc import Iterable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.ui.common.mirroring import is_mirrored

GAP = 6


class Flow(QFrame):
    """It takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[QWidget] = []
        self.hide()

    def set_parts(self, parts: Iterable[QWidget]) -> None:
        for part in self.parts:
            part.hide()
            part.deleteLater()
        self.parts = list(parts)
        for part in self.parts:
            part.setParent(self)
            part.show()
        self.setVisible(bool(self.parts))

    def fit(self, width: int) -> None:
        line = max((part.sizeHint().height() for part in self.parts), default=0)
        left = top = 0
        for part in self.parts:
            part.resize(QSize(min(width, part.sizeHint().width()), line))
            if left and left + part.width() > width:
                left, top = 0, top + line + GAP
            part.move(width - left - part.width() if is_mirrored() else left, top)
            left += part.width() + GAP
        self.setFixedHeight(top + line)
