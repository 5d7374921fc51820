"""Finds the data in `resources/`, in a checkout and in an installed package alike."""

import tomllib
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent.parent
_ROOT = _PACKAGE / "_resources"
if not _ROOT.is_dir():
    _ROOT = _PACKAGE.parent / "resources"


def resource(*parts: str) -> Path:
    return _ROOT.joinpath(*parts)


def guide() -> Path:
    """Its pictures are beside it. In a checkout, `docs/` is beside `resources/`."""
    return (_ROOT if _ROOT.parent == _PACKAGE else _ROOT.parent) / "docs" / "guide.md"


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(resource(name).read_text(encoding="utf-8"))
