"""The person's choices, kept in `settings.json`."""

import asyncio
import contextlib
import copy
import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.files import write_atomically, write_json
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier

# Each turns what one format stored into the next, in place. A released step never changes.
STEPS: tuple[Callable[[dict[str, Any]], None], ...] = ()
FORMAT_VERSION = 1 + len(STEPS)


@dataclass
class Values:
    """Every setting. Only `Settings` changes them."""

    model: str = ""
    # 0 keeps the model loaded.
    idle_minutes: int = 30
    # A build's id; empty lets the app choose.
    engine: str = ""
    own_engines: list[str] = field(default_factory=list)
    trust_own_engines: bool = False
    # Empty for the one in the home folder.
    models_folder: str = ""
    # Files outside that folder which are used in place.
    linked_models: list[str] = field(default_factory=list)
    server: str = ""
    server_models: list[str] = field(default_factory=list)
    # The computer on which the processor was measured to beat the built-in graphics.
    processor_wins_on: str = ""
    # By model. These and the answers are texts as typed, and absent where they are automatic.
    knobs: dict[str, dict[str, str]] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    presets: dict[str, dict[str, str]] = field(default_factory=dict)
    # The most disk that saved states of chats may take; 0 saves none.
    saved_chats_gb: int = 10
    # "system", "light" or "dark".
    theme: str = "system"
    text_percent: int = 100
    # If not, Enter breaks the line and Ctrl+Enter sends.
    enter_sends: bool = True
    tray_icon: bool = False
    # Where the last window was, as Qt records it.
    window_place: str = ""
    # Whether the window also answers the API, and where.
    api_on: bool = False
    api_host: str = "127.0.0.1"
    api_port: int = 8080
    check_updates_weekly: bool = False
    calculates: bool = True
    # "off", "ask" or "on".
    web: str = "off"
    # The kind of search service and its address; empty for the usual ones.
    search_service: str = ""
    search_address: str = ""
    # MCP servers by name, without their keys; and the tools that need no approval.
    connections: dict[str, dict[str, str]] = field(default_factory=dict)
    allowed_tools: list[str] = field(default_factory=list)
    # What the model is told of the person, and whether a server's model is too.
    about_you: str = ""
    about_you_to_servers: bool = False
    # Of the interface; empty for the system's.
    language: str = ""
    # Whether a key opens Quick ask from any program, and which, as Qt writes it.
    quick_ask: bool = True
    quick_ask_key: str = "Ctrl+Shift+Space"


def conforms(value: object, kind: Any) -> bool:
    """Whether a value from JSON is of that annotated type."""
    if get_origin(kind) is list:
        return isinstance(value, list) and all(conforms(item, get_args(kind)[0]) for item in value)
    if get_origin(kind) is dict:
        return isinstance(value, dict) and all(
            conforms(v, get_args(kind)[1]) for v in value.values()
        )
    return type(value) is kind


def _parsed(path: Path) -> dict[str, Any] | None:
    """Blocking."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        if isinstance(stored := json.loads(path.read_bytes()), dict):
            return stored
    return None


class Settings:
    """The one writer: all else reads `values`, and changes them through `change` or `update`."""

    def __init__(self, path: Path) -> None:
        self.values = Values()
        self.changed: Notifier[[]] = Notifier()
        self._path = path
        self._last_good = path.with_stem(f"{path.stem}-last-good")
        # Keys of a newer version are written back as they came.
        self._stored: dict[str, Any] = {"version": FORMAT_VERSION}
        self._saving = asyncio.Lock()
        self._on_disk: Values | None = None

    def peek(self) -> Values:
        """Blocking. The values that can be read, with no word on those that cannot."""
        kinds, stored = get_type_hints(Values), _parsed(self._path) or {}
        return Values(**{k: v for k, v in stored.items() if conforms(v, kinds.get(k))})

    async def load(
        self, weed: Callable[[Values], bool] = lambda values: False
    ) -> BonsaiError | None:
        """Returns what to tell the person if the file was damaged. `weed` drops values that are
        of the right type but cannot be used, and says whether there were any.
        """
        problem = await asyncio.to_thread(self._read, weed)
        self._on_disk = copy.deepcopy(self.values)
        self.changed.notify()
        return problem

    def change(self, **changes: Any) -> None:
        """At once, and on the disk with the next `save`."""
        for name, value in changes.items():
            # Raises for a name that is no setting.
            getattr(self.values, name)
            setattr(self.values, name, value)
        self.changed.notify()

    async def update(self, **changes: Any) -> None:
        self.change(**changes)
        await self.save()

    async def save(self) -> None:
        self.changed.notify()
        async with self._saving:
            values = copy.deepcopy(self.values)
            await asyncio.to_thread(self._write, self._stored | asdict(values))
            self._on_disk = values

    async def save_if_changed(self) -> None:
        """Not before `load`, when it would put the defaults in place of the person's."""
        if self._on_disk and self._on_disk != self.values:
            await self.save()

    def _write(self, stored: dict[str, Any]) -> None:
        write_json(self._path, stored)
        self._keep_as_good(stored)

    def _keep_as_good(self, stored: dict[str, Any]) -> None:
        with contextlib.suppress(BonsaiError):
            if _parsed(self._last_good) != stored:
                write_json(self._last_good, stored)

    def _read(self, weed: Callable[[Values], bool]) -> BonsaiError | None:
        if not os.access(self._path, os.F_OK):
            return None
        stored = _parsed(self._path)
        damaged, earlier = stored is None, None
        if stored is None:
            earlier = _parsed(self._last_good)
            stored = earlier or {}
        self._migrate(stored)
        self._stored |= copy.deepcopy(stored)
        for name, kind in get_type_hints(Values).items():
            if name not in stored:
                continue
            if conforms(stored[name], kind):
                setattr(self.values, name, stored[name])
            else:
                damaged = True
                if get_origin(kind) is dict and isinstance(entries := stored[name], dict):
                    good = {k: v for k, v in entries.items() if conforms(v, get_args(kind)[1])}
                    setattr(self.values, name, good)
        if weed(self.values) or damaged:
            return self._set_aside(replaced=earlier is not None)
        self._keep_as_good(stored)
        return None

    def _migrate(self, stored: dict[str, Any]) -> None:
        version = stored.get("version")
        if isinstance(version, int) and 1 <= version <= len(STEPS):
            with contextlib.suppress(BonsaiError, OSError):
                kept = self._path.with_stem(f"settings-format-{version}")
                write_atomically(kept, self._path.read_bytes())
            for step in STEPS[version - 1 :]:
                step(stored)
            stored["version"] = 1 + len(STEPS)

    def _set_aside(self, *, replaced: bool) -> BonsaiError:
        aside = self._path.with_name(f"settings-damaged-{time.strftime('%Y%m%d-%H%M%S')}.json")
        try:
            self._path.replace(aside)
            self._write(self._stored | asdict(self.values))
        except OSError as error:
            return write_failed(error, self._path.parent)
        except BonsaiError as problem:
            return problem
        what = _("Some settings could not be read, and are back at their defaults.")
        if replaced:
            what = _("The file of your settings was damaged, so its last good copy is used.")
        return BonsaiError(what, _("The old file is kept as {name}.").format(name=aside.name))
