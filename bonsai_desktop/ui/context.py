"""What every page is handed."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from bonsai_desktop.models.model import Model
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.tasks import Tasks


@dataclass(frozen=True)
class Context:
    services: Services
    # A problem in one of these is shown on the page that the person is on.
    tasks: Tasks
    show_settings: Callable[[str], None]

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self.tasks.start(work)

    def model(self) -> Model | None:
        try:
            return self.services.library.current()
        except BonsaiError:
            return None

    async def show_folder(self, folder: Path) -> None:
        try:
            await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
        except OSError as error:
            raise write_failed(error, folder) from error
        QDesktopServices.openUrl(QUrl.fromLocalFile(folder))
