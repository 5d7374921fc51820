"""Writes that leave either the old file or the new one, never half of each."""

import contextlib
import json
import os
import re
import secrets
from pathlib import Path
from typing import Any

from bonsai_desktop.system.errors import BonsaiError, write_failed

_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600 if private else 0o666)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise write_failed(error, path.parent) from error


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    write_atomically(path, json.dumps(value, indent=1).encode(), private=private)


def read_cache(path: Path, version: int) -> dict[str, Any]:
    """Entries of a cache file. A missing, damaged or outdated one is simply empty."""
    try:
        stored = json.loads(path.read_bytes())
        return dict(stored["entries"]) if stored["version"] == version else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def write_cache(path: Path, version: int, entries: dict[str, Any]) -> None:
    # Losing a cache costs time only, so a full disk must not stop the work that filled it.
    with contextlib.suppress(BonsaiError):
        write_json(path, {"version": version, "entries": entries})


def file_name(text: str) -> str:
    """A name that every system takes, and that stays in its folder. The ending is kept."""
    stem, dot, ending = _NOT_IN_NAMES.sub(" ", text).rpartition(".")
    stem, ending = (stem, ending) if dot and len(ending) <= 12 else (stem + dot + ending, "")
    stem = " ".join(stem.split())[:60].strip(". ") or "Bonsai"
    return "_" * bool(_DEVICE.match(stem)) + f"{stem}.{ending}".rstrip(". ")


def fingerprint(path: Path) -> str:
    """Changes whenever the file does, without reading it."""
    status = path.stat()
    return f"{path}|{status.st_size}|{status.st_mtime_ns}"
