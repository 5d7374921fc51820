"""Reads the description of a computer that `bonsai doctor --json` writes."""

import json
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, get_type_hints

from bonsai_desktop.engine.hardware import Gpu, Hardware, looks_integrated
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

_SPELLINGS = {"amd64": "x86_64", "x64": "x86_64", "aarch64": "arm64"}
_CHOICES = {"os": ("windows", "macos", "linux"), "arch": ("x86_64", "arm64")}


def read_hardware(path: Path) -> Hardware:
    try:
        values = _checked(Hardware, json.loads(_decoded(path.read_bytes())))
        cards = [_checked(Gpu, card) for card in values.get("gpus", ())]
        if values["ram_free_mib"] > values["ram_mib"] or any(
            card.get("vram_free_mib", 0) > card.get("vram_mib", 0) for card in cards
        ):
            raise ValueError(_("it has more memory free than it has in all"))
    except OSError as error:
        what = _("{path} cannot be opened.").format(path=path)
        raise BonsaiError(what, _("Check the file's name.")) from error
    except (ValueError, RecursionError) as error:
        what = _("{path} does not describe a computer: {cause}.").format(path=path, cause=error)
        raise BonsaiError(what, _("`bonsai doctor --json` writes one that does.")) from error
    if not cards and (values["os"], values["arch"]) == ("macos", "arm64"):
        cards = [{"vendor": "apple", "name": values.get("cpu_name") or "Apple silicon"}]
    for card in cards:
        card.setdefault("integrated", looks_integrated(card["name"]))
    values["gpus"] = tuple(Gpu(**card) for card in cards)
    return Hardware(**values)


def _decoded(data: bytes) -> str:
    """Windows PowerShell redirects output as UTF-16."""
    return data.decode(json.detect_encoding(data), errors="replace")


def _checked(kind: type[Hardware | Gpu], data: object) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ValueError(_("an object in braces was expected"))
    values: dict[str, Any] = {}
    for field in fields(kind):
        name, wanted, value = field.name, get_type_hints(kind)[field.name], data.get(field.name)
        if value is None and field.default is MISSING:
            raise ValueError(_("“{name}” is missing").format(name=name))
        if value is not None:
            values[name] = _converted(name, wanted, value)
    return values


def _converted(name: str, wanted: object, value: Any) -> object:
    is_number = type(value) in (int, float) and 0 <= value < 2**40
    if wanted is int and is_number and (value >= 1 or name not in ("cpu_cores", "ram_mib")):
        return int(value)
    if wanted is str and (is_number or isinstance(value, str)):
        text = str(value).strip()
        text = _SPELLINGS.get(text.lower(), text.lower()) if name in (*_CHOICES, "vendor") else text
        if text in _CHOICES.get(name, (text,)):
            return text
    elif wanted is bool and isinstance(value, bool):
        return value
    elif wanted not in (int, bool) and isinstance(value, list):
        return tuple(value if name == "gpus" else map(str, value))
    expected = f" ({', '.join(_CHOICES[name])})" if name in _CHOICES else ""
    raise ValueError(
        _("“{name}” cannot be {value}").format(name=name, value=json.dumps(value)) + expected
    )
