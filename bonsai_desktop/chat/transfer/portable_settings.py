"""The settings that make sense on any computer, and so go into a backup."""

import contextlib
from typing import Any, get_type_hints

from bonsai_desktop.chat.reply_settings import READERS, read_reply_settings
from bonsai_desktop.chat.transfer.json_values import fields, text
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.settings import Values, conforms

_SINGLE = (
    "model",
    "idle_minutes",
    "theme",
    "text_percent",
    "language",
    "enter_sends",
    "tray_icon",
    "quick_ask",
    "quick_ask_key",
    "calculates",
)
_RANGES = {"idle_minutes": range(1_000_000), "text_percent": range(80, 201)}


def portable(values: Values) -> dict[str, Any]:
    return {name: getattr(values, name) for name in (*_SINGLE, "answers", "presets", "about_you")}


def merge_settings(values: Values, stored: dict[str, Any]) -> None:
    """What the person has chosen on this computer stays."""
    usual, kinds = Values(), get_type_hints(Values)
    for name in _SINGLE:
        value = stored.get(name)
        fits = conforms(value, kinds[name]) and value in _RANGES.get(name, [value])
        if fits and getattr(values, name) == getattr(usual, name):
            setattr(values, name, value)
    own = values.about_you.splitlines()
    new = (line for line in text(stored.get("about_you")).splitlines() if line not in own)
    values.about_you = "\n".join([*own, *new])
    values.answers = usable_answers(stored.get("answers")) | values.answers
    for name, typed in fields(stored.get("presets")).items():
        preset = usable_answers(typed)
        if values.presets.setdefault(text(name), preset) != preset:
            values.presets.setdefault(_("{name} (restored)").format(name=text(name)), preset)


def usable_answers(stored: object) -> dict[str, str]:
    usable = {}
    for name, typed in fields(stored).items():
        with contextlib.suppress(BonsaiError):
            if name in READERS and isinstance(typed, str):
                read_reply_settings({name: text(typed)}, {})
                usable[name] = text(typed)
    return usable
