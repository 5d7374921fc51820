"""All the app's windows, on one set of services."""

import asyncio
import importlib
from pathlib import Path

from PySide6.QtCore import Qt

from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.ui.window import Window


class Windows:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.first = Window(services)

    async def open(self, files: list[Path], prompt: str) -> None:
        """Everything that needs the disk, once the first window is on screen and taking keys."""
        problems = await self.services.open()
        await self.first.begin(problems, on_last_chat=not (files or prompt))
        self.first.open_with(files, prompt)
        await asyncio.to_thread(importlib.import_module, "bonsai_desktop.ui.markdown.blocks")

    def start(self, files: list[Path], prompt: str) -> None:
        """Call before the loop runs."""
        self.first.show()
        loop = asyncio.get_event_loop()
        loop.call_soon(lambda: self.first.context.start(self.open(files, prompt)))

    def on_second_launch(self, files: list[Path], prompt: str) -> None:
        window = self.first
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.raise_()
        window.activateWindow()
        window.open_with(files, prompt)

    def show_problem(self, problem: BonsaiError) -> None:
        self.first.show_problem(problem)

    async def finish(self) -> None:
        await self.first.finish()
