"""The key that opens Quick ask from any program, kept as the settings say."""

import asyncio
import hashlib
import importlib
import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from bonsai_desktop.system.desktop.hotkey.keys import DeclinedError, Hotkey, TakenError, parse
from bonsai_desktop.system.errors import BonsaiError, explained
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.common.display import display_system

_MODULES = {"windows": "windows", "cocoa": "macos", "xcb": "x11", "wayland": "wayland"}


class GlobalKey:
    def __init__(self, settings: Settings, on_press: Callable[[], object]) -> None:
        self.is_held = False
        # Where the desktop has the last word on the key: its name for it.
        self.chosen_by_desktop = ""
        self.problem: BonsaiError | None = None
        self.changed: Notifier[[]] = Notifier()
        self._settings, self._on_press = settings, on_press
        self._wanted: str | None = None
        self._tasks = Tasks()
        self._holding: asyncio.Task[None] | None = None
        # The old key is given back before the new one is asked for.
        self._one_at_a_time = asyncio.Lock()
        self._is_begun = False

    @property
    def name(self) -> str:
        """As this system writes it."""
        keys = QKeySequence(self._settings.values.quick_ask_key)
        return keys.toString(QKeySequence.SequenceFormat.NativeText)

    def begin(self) -> None:
        """Call once the settings are loaded."""
        self._is_begun = True
        self._settings.changed.listen(self._follow)
        self._follow()

    async def finish(self) -> None:
        self._is_begun = False
        await self._tasks.cancel()

    def _follow(self) -> None:
        values = self._settings.values
        wanted = values.quick_ask_key if values.quick_ask else None
        if self._is_begun and wanted != self._wanted:
            if self._holding:
                self._holding.cancel()
            self._wanted = wanted
            self._holding = None if wanted is None else self._tasks.start(self._keep(wanted))
            self._tell()

    async def _keep(self, wanted: str) -> None:
        try:
            async with self._one_at_a_time:
                await self._hold(parse(wanted))
        except DeclinedError:
            # Or the desktop would ask again at every start.
            self._holding = None
            await self._settings.update(quick_ask=False)
        except Exception as error:
            self._tell(problem=explained(error))

    async def _hold(self, key: Hotkey) -> None:
        if not (name := _MODULES.get(display_system())):
            raise BonsaiError(_("This desktop does not let Bonsai set a key."))
        module = f"bonsai_desktop.system.desktop.hotkey.{name}"
        system = await asyncio.to_thread(importlib.import_module, module)
        claim = _Claim(key)

        def on_held(chosen_by_desktop: str = "") -> None:
            claim.make()
            self._tell(is_held=True, chosen_by_desktop=chosen_by_desktop)

        try:
            await system.hold(key, on_held, self._on_press)
        except TakenError:
            if not claim.is_made():
                raise
            what = _("Another open copy of Bonsai has this key.")
            raise BonsaiError(what, _("Choose another for this one.")) from None
        finally:
            claim.close()

    def _tell(
        self,
        *,
        is_held: bool = False,
        chosen_by_desktop: str = "",
        problem: BonsaiError | None = None,
    ) -> None:
        self.is_held, self.chosen_by_desktop, self.problem = is_held, chosen_by_desktop, problem
        self.changed.notify()


class _Claim(QLocalServer):
    """No system says who has a key. By this name, a Bonsai with another home knows that we do."""

    def __init__(self, key: Hotkey) -> None:
        super().__init__()
        whose = (Path.home(), os.environ.get("DISPLAY"), sorted(key.modifiers), key.key)
        self._name = f"bonsai-key-{hashlib.sha256(ascii(whose).encode()).hexdigest()[:16]}"
        self.setSocketOptions(QLocalServer.SocketOption.AbstractNamespaceOption)
        self.newConnection.connect(self._hang_up)

    def make(self) -> None:
        if not self.isListening():
            QLocalServer.removeServer(self._name)
            self.listen(self._name)

    def is_made(self) -> bool:
        socket = QLocalSocket()
        socket.setSocketOptions(QLocalSocket.SocketOption.AbstractNamespaceOption)
        socket.connectToServer(self._name)
        return socket.state() is QLocalSocket.LocalSocketState.ConnectedState

    def _hang_up(self) -> None:
        self.nextPendingConnection().deleteLater()
