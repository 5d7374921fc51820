"""The text box, and its keys."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEvent, QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.mirroring import align_by_direction
from bonsai_desktop.ui.composer.incoming import attachments_in, brings_attachments

MOST_LINES = 10
# Some input methods commit and then pass the same Enter on. No finger is this quick.
SAME_KEYSTROKE_SECONDS = 0.03


class Editor(QPlainTextEdit):
    submitted = Signal()
    attached = Signal(list)
    edit_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.enter_sends = True
        # Returns whether there was something newer to undo than the typing.
        self.undo_elsewhere: Callable[[], bool] = bool
        self._composing = False
        self._composed_at = 0.0
        self.setProperty("kind", "editor")
        self.setAccessibleName(_("Message"))
        self.setTabChangesFocus(True)
        # The window takes every drop, so that it works the same anywhere.
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.document().setDocumentMargin(1)
        align_by_direction(self)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        if self._composing and not event.preeditString():
            self._composed_at = time.monotonic()
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        held, modifier = (
            event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier,
            Qt.KeyboardModifier,
        )
        if event.key() == Qt.Key.Key_Up and not held and self.document().isEmpty():
            self.edit_wanted.emit()
        elif event.matches(QKeySequence.StandardKey.Undo) and self.undo_elsewhere():
            event.accept()
        elif (
            event.key() == Qt.Key.Key_V
            and held == modifier.ControlModifier | modifier.ShiftModifier
        ):
            self.insertPlainText(QGuiApplication.clipboard().text())
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._composing or time.monotonic() - self._composed_at < SAME_KEYSTROKE_SECONDS:
            event.accept()
        elif held & modifier.ShiftModifier or not (
            self.enter_sends or held & modifier.ControlModifier
        ):
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or source.hasUrls() or source.hasText()

    def insertFromMimeData(self, source: QMimeData) -> None:
        if brings_attachments(source):
            self.attached.emit(attachments_in(source))
        else:
            self.insertPlainText(source.text())
            self.ensureCursorVisible()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            self._fit()

    def _fit(self) -> None:
        line = self.fontMetrics().lineSpacing() + 1
        most = max(2, min(MOST_LINES, self.window().height() // 3 // line))
        lines = max(1, round(self.document().size().height()))
        # In a small window it gives way to what else the composer holds, and scrolls.
        self.setMinimumHeight(line + 6)
        self.setMaximumHeight(min(lines, most) * line + 6)
        policy = Qt.ScrollBarPolicy
        cramped = lines > most or self.height() < self.maximumHeight() - line
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if cramped else policy.ScrollBarAlwaysOff
        )

    def sizeHint(self) -> QSize:
        return QSize(200, self.maximumHeight())
