"""The box in which a reply is edited where it stands."""

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QTextEdit

from bonsai_desktop.system.i18n import _


class ReplyEditor(QTextEdit):
    """As tall as its text, so that only the transcript scrolls."""

    submitted = Signal()

    def __init__(self, text: str) -> None:
        super().__init__()
        self.setProperty("kind", "reply")
        self.setAccessibleName(_("Edit this reply"))
        self.setAcceptRichText(False)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.document().setDocumentMargin(12)
        self.setPlainText(text)

    def fit(self, width: int) -> None:
        self.ensurePolished()
        edges = 2 * self.frameWidth()
        if self.lineWrapColumnOrWidth() != width - edges:
            self.setLineWrapColumnOrWidth(width - edges)
        self.setFixedHeight(math.ceil(self.document().size().height()) + edges)
        self.verticalScrollBar().setValue(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)
