"""The person's choices, kept in `settings.json`."""

import asyncio
import contextlib
import copy
import json
import re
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


def conforms(value: object, kind: Any) -> bool:
    """Whether a value from JSON is of that annotated type."""
    if get_origin(kind) is list:
        return isinstance(value, list) and all(conforms(item, get_args(kind)[0]) for item in value)
    if get_origin(kind) is dict:
        return isinstance(value, dict) and all(
            conforms(v, get_args(kind)[1]) for v in value.values()
        )
    return type(value) is kind


def _salvaged(text: str) -> dict[str, Any]:
    """The values that can still be read in a file that is no longer JSON."""
    found = {}
    for key in re.finditer(r'(?:^ ?|^\{)"(\w+)":\s*', text, re.MULTILINE):
        with contextlib.suppress(ValueError, RecursionError):
            found[key[1]] = json.JSONDecoder().raw_decode(text, key.end())[0]
    return found


class Settings:
    def __init__(self, path: Path) -> None:
        self.values = Values()
        self.changed: Notifier[[]] = Notifier()
        self._path = path
        # Keys of a newer version are written back as they came.
        self._stored: dict[str, Any] = {"version": FORMAT_VERSION}
        self._saving = asyncio.Lock()
        self._on_disk: Values | None = None

    def peek(self) -> Values:
        """Blocking. The values that can be read, with no word on those that cannot."""
        with contextlib.suppress(OSError, ValueError, RecursionError, AttributeError):
            kinds, stored = get_type_hints(Values), json.loads(self._path.read_bytes())
            return Values(**{k: v for k, v in stored.items() if conforms(v, kinds.get(k))})
        return Values()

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

    async def save(self) -> None:
        self.changed.notify()
        async with self._saving:
            values = copy.deepcopy(self.values)
            await asyncio.to_thread(write_json, self._path, self._stored | asdict(values))
            self._on_disk = values

    async def save_if_changed(self) -> None:
        """Not before `load`, when it would put the defaults in place of the person's."""
        if self._on_disk and self._on_disk != self.values:
            await self.save()

    def _read(self, weed: Callable[[Values], bool]) -> BonsaiError | None:
        content = b""
        try:
            stored = json.loads(content := self._path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError):
            stored = None
        if damaged := not isinstance(stored, dict):
            stored = _salvaged(content.decode(errors="replace"))
        self._migrate(stored, content)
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
        return self._set_aside() if weed(self.values) or damaged else None

    def _migrate(self, stored: dict[str, Any], content: bytes) -> None:
        version = stored.get("version")
        if isinstance(version, int) and 1 <= version <= len(STEPS):
            with contextlib.suppress(BonsaiError):
                write_atomically(self._path.with_stem(f"settings-format-{version}"), content)
            for step in STEPS[version - 1 :]:
                step(stored)
            stored["version"] = 1 + len(STEPS)

    def _set_aside(self) -> BonsaiError:
        aside = self._path.with_name(f"settings-damaged-{time.strftime('%Y%m%d-%H%M%S')}.json")
        try:
            self._path.replace(aside)
            write_json(self._path, self._stored | asdict(self.values))
        except OSError as error:
            return write_failed(error, self._path.parent)
        except BonsaiError as problem:
            return problem
        return BonsaiError(
            _("Some settings could not be read, and are back at their defaults."),
            _("The old file is kept as {name}.").format(name=aside.name),
        )
