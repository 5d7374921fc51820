"""Whatever is dropped anywhere on a window."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.widgets import Label
from bonsai_desktop.ui.composer.incoming import Incoming, attachments_in, brings_attachments


class Drops(Label):
    """Covers the window while something that can be attached hovers over it."""

    def __init__(
        self,
        window: QWidget,
        attach: Callable[[Sequence[Incoming]], None],
        insert: Callable[[str], None],
    ) -> None:
        super().__init__(_("Drop to attach"), "drop")
        self._attach, self._insert = attach, insert
        self.setParent(window)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hide()
        window.setAcceptDrops(True)

    def enter(self, event: QDropEvent) -> None:
        data = event.mimeData()
        if brings_attachments(data):
            self.setGeometry(self.window().rect().adjusted(12, 12, -12, -12))
            self.show()
            self.raise_()
        if brings_attachments(data) or data.hasText():
            _accept_as_copy(event)

    def drop(self, event: QDropEvent) -> None:
        self.hide()
        if incoming := attachments_in(event.mimeData()):
            self._attach(incoming)
        else:
            self._insert(event.mimeData().text())
        _accept_as_copy(event)
        self.window().activateWindow()


def _accept_as_copy(event: QDropEvent) -> None:
    """Accepting a move would let the file manager delete the person's file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()
