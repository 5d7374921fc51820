"""macOS hands over the files of "Open with" as events, not as arguments."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent


class OpenWith(QObject):
    """Lives as long as the application. Files that come together are handed on together.

    They are held until `deliver_to`: those that launched the app come before it is ready.
    Make one on macOS only, since it sees every event of the application.
    """

    def __init__(self, app: QObject) -> None:
        super().__init__(app)
        self._files: list[Path] = []
        self._take: Callable[[list[Path]], object] | None = None
        self._gathering = QTimer(self, singleShot=True, interval=100)
        self._gathering.timeout.connect(self._deliver)
        app.installEventFilter(self)

    def deliver_to(self, take: Callable[[list[Path]], object]) -> None:
        self._take = take
        self._deliver()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent) or not event.file():
            return False
        self._files.append(Path(event.file()))
        self._gathering.start()
        return True

    def _deliver(self) -> None:
        if self._take and self._files:
            files, self._files = self._files, []
            self._take(files)
