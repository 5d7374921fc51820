"""Starts the app: arguments, the event loop, the window, and an orderly end."""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLocale, Qt
from PySide6.QtWidgets import QApplication, QMessageBox
from qasync import QEventLoop

from bonsai_desktop import __version__
from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.ownership import OpenApi, Ownership
from bonsai_desktop.owner.protocol import OwnerKind
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.languages import use_persons_language
from bonsai_desktop.system.locks import take_ownership
from bonsai_desktop.system.logs import start_app_log
from bonsai_desktop.ui.app import single_instance
from bonsai_desktop.ui.app.excepthook import install_excepthook
from bonsai_desktop.ui.app.gc_guard import collect_on_this_thread
from bonsai_desktop.ui.app.window_manager import WindowManager
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.localisation import localise

# The owner may be just starting, or just ending.
OWNER_PATIENCE_SECONDS = 15.0


def launch(argv: list[str], open_api: OpenApi | None = None) -> int:
    use_persons_language(home := Home.from_environment(), QLocale.system().uiLanguages())
    arguments = (parser := _parser()).parse_intermixed_args(argv)
    if arguments.ask and (arguments.files or arguments.prompt):
        parser.error(_("--ask takes no files and no prompt."))
    files = [Path(name).absolute() for name in arguments.files]
    if not _has_display():
        print(
            _("There is no display to open the window on. Run it under xvfb-run -a."),
            file=sys.stderr,
        )
        return 1
    app = create_application()
    try:
        release = _own_or_hand_over(home, files, arguments.prompt, arguments.ask)
    except BonsaiError as problem:
        _refuse_to_start(problem)
        return 1
    if release:
        stop_log = start_app_log(home.app_log)
        try:
            _run(app, home, files, arguments.prompt, arguments.ask, open_api)
        finally:
            stop_log()
            release()
    return 0


def create_application() -> QApplication:
    app = QApplication(["bonsai-desktop"])
    app.setApplicationName("Bonsai")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("bonsai-desktop")
    app.setWindowIcon(icon("app"))
    localise(app)
    theme.install(app)
    collect_on_this_thread(app)
    # A frame gives up Python's lock many times, and waits this long for it if a thread is busy.
    sys.setswitchinterval(0.001)
    return app


def create_loop(app: QApplication) -> asyncio.AbstractEventLoop:
    loop: asyncio.AbstractEventLoop = QEventLoop(app)
    # qasync's own starts ten threads at once.
    loop.set_default_executor(ThreadPoolExecutor(8, "work"))
    asyncio.set_event_loop(loop)

    def close_soon(generator: AsyncGenerator[Any, Any]) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(loop.create_task, generator.aclose())

    # As asyncio's own loop does. A stream that is left half read needs a task to be closed in.
    sys.set_asyncgen_hooks(finalizer=close_soon)
    return loop


def _run(
    app: QApplication,
    home: Home,
    files: list[Path],
    prompt: str,
    ask: bool,
    open_api: OpenApi | None,
) -> None:
    loop = create_loop(app)
    services = Services(home)
    windows = WindowManager(services)
    ownership = Ownership(services, OwnerKind.WINDOW)
    services.trouble.listen(windows.show_problem)
    # First, so that the engine is held back before the window asks for a model.
    loop.call_soon(ownership.begin, open_api)
    if ask:
        windows.start_quick()
    else:
        windows.start(files, prompt)

    async def shut_down() -> None:
        try:
            await windows.finish()
        finally:
            await ownership.close()

    server = single_instance.listen(home, windows.on_second_launch, windows.ask)
    install_excepthook(loop, windows.show_problem)
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):
            loop.add_signal_handler(number, app.quit)
    with contextlib.closing(loop):
        loop.run_forever()
        server.close()
        app.setQuitOnLastWindowClosed(False)
        run_to_end(loop, shut_down())


def run_to_end(loop: asyncio.AbstractEventLoop, work: Coroutine[None, None, None]) -> None:
    """Qt stops the loop whenever it is told to quit, as when the display goes away."""
    task = loop.create_task(work)
    task.add_done_callback(lambda done: loop.stop())
    while not task.done():
        loop.run_forever()
    task.result()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "bonsai-desktop", description=_("Chat in private with local models.")
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help=_("attach to a new chat"))
    parser.add_argument("--prompt", default="", metavar="TEXT", help=_("send this in a new chat"))
    parser.add_argument("--ask", action="store_true", help=_("open the small Quick ask window"))
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, names))


def _own_or_hand_over(
    home: Home, files: list[Path], prompt: str, ask: bool
) -> Callable[[], None] | None:
    deadline = time.monotonic() + OWNER_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if release := take_ownership(home):
            return release
        if protocol.ask_to_leave(home, (OwnerKind.BACKGROUND, OwnerKind.FOREGROUND)):
            continue
        if single_instance.hand_over(home, files, prompt, ask):
            return None
        time.sleep(0.2)
    raise BonsaiError(
        _("Bonsai is already open, but does not answer."), _("Close it and try again.")
    )


def _refuse_to_start(problem: BonsaiError) -> None:
    print(problem, file=sys.stderr)
    box = QMessageBox(QMessageBox.Icon.Warning, _("Bonsai"), str(problem))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()
