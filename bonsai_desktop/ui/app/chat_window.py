"""What the main window and Quick ask share."""

from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from bonsai_desktop.ui.app.drops import Drops
from bonsai_desktop.ui.common.accessibility import order_focus


class ChatWindow(QMainWindow):
    """Takes drops anywhere, and has Tab go in reading order."""

    _drops: Drops

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self._drops.enter(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._drops.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drops.drop(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_focus(self)
        return super().focusNextPrevChild(forwards)
