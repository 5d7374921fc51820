"""Keeps programs working that were written against an earlier release. The app never uses it.

`names.py` lists what has moved or been renamed, and `adapters.py` holds what needs code.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from bonsai_desktop._compat.names import ADAPTED, ARGUMENTS, MEMBERS, MOVED, RENAMED

_PREFIX = "bonsai_desktop."
_PATCHED = {key.partition(":")[0] for key in (*RENAMED, *MEMBERS, *ARGUMENTS, *ADAPTED)}


class _Finder:
    """Imports an old path as the very same module, and adds old names to a module as it loads."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        if (short := name.removeprefix(_PREFIX)) in MOVED:
            return ModuleSpec(name, _Alias())  # type: ignore[arg-type]
        if short not in _PATCHED:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec:
            spec.loader = _Patching(spec.loader)  # type: ignore[assignment]
        return spec


class _Alias:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = MOVED[module.__name__.removeprefix(_PREFIX)]
        sys.modules[module.__name__] = importlib.import_module(_PREFIX + new)


class _Patching:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        from bonsai_desktop._compat.patching import patch

        self._loader.exec_module(module)
        patch(module)


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def uninstall() -> None:
    """For modules that are not imported yet."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
