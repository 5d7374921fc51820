"""The person's choices, kept in `settings.json`."""

import asyncio
import copy
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.files import write_json
from bonsai_desktop.system.i18n import _

FORMAT_VERSION = 1


@dataclass
class Values:
    model: str = ""
    # 0 keeps the model loaded.
    idle_minutes: int = 30
    # A build's id; empty lets the app choose.
    engine: str = ""
    own_engines: list[str] = field(default_factory=list)
    trust_own_engines: bool = False


def conforms(value: object, kind: Any) -> bool:
    """Whether a value from JSON is of that annotated type."""
    if get_origin(kind) is list:
        return isinstance(value, list) and all(conforms(item, get_args(kind)[0]) for item in value)
    return type(value) is kind


class Settings:
    def __init__(self, path: Path) -> None:
        self.values = Values()
        self._path = path
        # Keys of a newer version are written back as they came.
        self._stored: dict[str, Any] = {"version": FORMAT_VERSION}
        self._saving = asyncio.Lock()

    async def load(self) -> BonsaiError | None:
        """Read the file, and return what to tell the person if it was damaged."""
        return await asyncio.to_thread(self._read)

    async def save(self) -> None:
        async with self._saving:
            await asyncio.to_thread(write_json, self._path, self._stored | asdict(self.values))

    def _read(self) -> BonsaiError | None:
        try:
            stored = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict):
            return self._set_aside()
        self._stored |= copy.deepcopy(stored)
        damaged = False
        for name, kind in get_type_hints(Values).items():
            if name not in stored:
                continue
            if conforms(stored[name], kind):
                setattr(self.values, name, stored[name])
            else:
                damaged = True
        return self._set_aside() if damaged else None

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
