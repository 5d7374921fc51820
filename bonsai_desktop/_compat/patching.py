"""Gives a module that has just been imported the names that it once had."""

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from types import ModuleType
from typing import Any, TypeVar

from bonsai_desktop._compat.names import ADAPTED, ARGUMENTS, MEMBERS, RENAMED

T = TypeVar("T")


def patch(module: ModuleType) -> None:
    name = module.__name__.removeprefix("bonsai_desktop.")
    if name in RENAMED:
        vars(module)["__getattr__"] = functools.partial(_old_name, module, RENAMED[name])
    for path, arguments in _rows(ARGUMENTS, name):
        owner, last = _owner(module, path)
        setattr(owner, last, _taking(getattr(owner, last), arguments))
    for path, members in _rows(MEMBERS, name):
        for old, new in members.items():
            cls = getattr(module, path)
            setattr(cls, old, getattr(cls, new) if callable(getattr(cls, new, 0)) else _alias(new))
    for path, adapter in _rows(ADAPTED, name):
        adapt = getattr(importlib.import_module("bonsai_desktop._compat.adapters"), adapter)
        adapt(getattr(module, path))


def _rows(table: Mapping[str, T], module: str) -> Iterator[tuple[str, T]]:
    for key, value in table.items():
        if key.partition(":")[0] == module:
            yield key.partition(":")[2], value


def _owner(start: object, path: str) -> tuple[Any, str]:
    before, _dot, last = path.rpartition(".")
    return attrgetter(before)(start) if before else start, last


def _old_name(module: ModuleType, renamed: Mapping[str, str], name: str) -> Any:
    if name not in renamed:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    elsewhere, _colon, new = renamed[name].rpartition(":")
    return getattr(
        importlib.import_module(f"bonsai_desktop.{elsewhere}") if elsewhere else module, new
    )


def _alias(path: str) -> property:
    return property(attrgetter(path), lambda self, value: setattr(*_owner(self, path), value))


def _taking(function: Callable[..., T], renamed: Mapping[str, str]) -> Callable[..., T]:
    @functools.wraps(function)
    def with_old_keywords(*args: Any, **kwargs: Any) -> T:
        old = {renamed[name]: kwargs.pop(name) for name in kwargs.keys() & renamed.keys()}
        return function(*args, **kwargs | old)

    vars(with_old_keywords)["old_keywords"] = renamed
    return with_old_keywords
