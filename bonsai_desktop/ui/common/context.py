"""What every page is handed."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from bonsai_desktop.models.model import Model
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.tasks import Tasks


@dataclass(frozen=True)
class Context:
    """The services, and what a page may ask of its window."""

    services: Services
    # A problem in one of these is shown on the page that the person is on.
    tasks: Tasks
    show_settings: Callable[[str], None]
    show_models: Callable[[], None]
    show_chat: Callable[[], None]

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self.tasks.start(work)

    def model(self) -> Model | None:
        try:
            return self.services.library.current()
        except BonsaiError:
            return None

    def use(self, model: Model) -> None:
        self.start(self.services.library.choose(model))
        self.show_chat()

    def show_folder(self, folder: Path) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(folder))
