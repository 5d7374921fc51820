"""The engine's output as it comes."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QPlainTextEdit

from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.system.i18n import _

REFRESH_MS = 500


class EngineLog(QPlainTextEdit):
    def __init__(self, engine: Engine) -> None:
        super().__init__(readOnly=True)
        self._engine = engine
        self._shown = ""
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self.setProperty("kind", "log")
        self.setAccessibleName(_("Engine log"))
        self.setPlaceholderText(_("The engine has not said anything yet."))
        self.setTabChangesFocus(True)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setFixedHeight(220)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _refresh(self) -> None:
        bar, text = self.verticalScrollBar(), self._engine.recent_log
        # It holds still while the person reads further up, or selects.
        if (
            text != self._shown
            and bar.value() == bar.maximum()
            and not self.textCursor().hasSelection()
        ):
            self._shown = text
            self.setPlainText(text)
            bar.setValue(bar.maximum())
