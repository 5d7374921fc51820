"""Compares a request with what its route takes, and names the first field that differs.

A schema is one of: a type (`object` takes anything), a set of values, a dict of an object's fields,
a list of one schema for its items, a tuple of schemas for different JSON types, `Kinds`, `Needed`
or `Refused`. A null is a field that was left out.
"""

import difflib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.api.errors import missing, unsupported
from bonsai_desktop.system.i18n import _

# These ask for nothing, whatever the field.
_EMPTY: tuple[object, ...] = (None, "", [], {})
_MOST_LISTED = 20


@dataclass(frozen=True)
class Kinds:
    """An object whose fields depend on its type. The key None is for one that names none."""

    fields: Mapping[Any, Mapping[str, Any]]
    advice: Callable[[], str] = str


@dataclass(frozen=True)
class Needed:
    schema: Any


@dataclass(frozen=True)
class Refused:
    """A field for which there is more to say than that it is not taken."""

    advice: Callable[[], str]


def check(value: Any, schema: Any, path: str = "") -> None:
    if isinstance(schema, Needed):
        if value is None:
            raise missing(path)
        schema = schema.schema
    if value is None:
        return
    if isinstance(schema, Refused):
        if value not in _EMPTY:
            raise unsupported(path, schema.advice())
        return
    options = schema if isinstance(schema, tuple) else (schema,)
    schema = next((option for option in options if _fits(value, option)), None)
    if schema is None:
        raise unsupported(path, _("It takes {what}.").format(what=_described(options)))
    if isinstance(schema, Kinds):
        kind = value.get("type")
        if not isinstance(kind, str | None) or kind not in schema.fields:
            raise unsupported(f"{path}.type", schema.advice())
        schema = {"type": str, **schema.fields[kind]}
    if isinstance(schema, dict):
        _check_fields(value, schema, f"{path}." if path else "")
    elif isinstance(schema, list):
        for at, item in enumerate(value):
            check(item, Needed(schema[0]), f"{path}[{at}]")


def _check_fields(value: dict[str, Any], fields: dict[str, Any], prefix: str) -> None:
    for name, given in value.items():
        if name in fields:
            check(given, fields[name], prefix + name)
        elif given not in _EMPTY:
            near = difflib.get_close_matches(name[:100], fields, 1, 0.8)
            meant = _("Did you mean “{name}”?").format(name=near[0]) if near else ""
            raise unsupported(prefix + name, meant or _("Leave it out."))
    for name, schema in fields.items():
        if isinstance(schema, Needed) and name not in value:
            raise missing(prefix + name)


def _described(options: tuple[Any, ...]) -> str:
    words = {str: _("a string"), int: _("a whole number"), float: _("a number")}
    words |= {bool: _("true or false"), list: _("a list")}

    def one(schema: Any) -> str:
        if not isinstance(schema, set):
            return words.get(schema if isinstance(schema, type) else type(schema), _("an object"))
        if len(schema) > _MOST_LISTED:
            return _("{least} to {most}").format(least=min(schema), most=max(schema))
        return ", ".join(map(json.dumps, sorted(schema))) or "null"

    return _(" or ").join(map(one, options))


def _fits(value: Any, schema: Any) -> bool:
    if isinstance(schema, dict | Kinds):
        return isinstance(value, dict)
    if isinstance(schema, list):
        return isinstance(value, list)
    if isinstance(schema, set):
        return not isinstance(value, dict | list) and value in schema
    if schema in (int, float):
        # Some languages have one type of number, and write 5 as 5.0.
        return type(value) in (int, float) and (schema is float or value % 1 == 0)
    return isinstance(value, schema)
