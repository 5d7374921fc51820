"""Which combinations can be a global key, and why one may not be had."""

import string
import sys
from dataclasses import dataclass

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

MODIFIERS = frozenset(("Ctrl", "Alt", "Shift", "Meta"))
FUNCTION_KEYS = tuple(f"F{number}" for number in range(1, 13))
LETTERS = tuple(string.ascii_uppercase)


@dataclass(frozen=True)
class Hotkey:
    """In Qt's words: on a Mac, Ctrl is the Command key and Meta the Control key."""

    modifiers: frozenset[str]
    key: str

    def mask(self, bits: dict[str, int]) -> int:
        return sum(bits[modifier] for modifier in self.modifiers)


class TakenError(BonsaiError):
    def __init__(self) -> None:
        super().__init__(_("Another program uses this key."), _("Choose another."))


class DeclinedError(BonsaiError):
    """The desktop asked the person, who said no."""


def refused(details: str) -> BonsaiError:
    what = _("The system does not let Bonsai use this key.")
    return BonsaiError(what, _("Choose another."), details=details)


def parse(text: str, platform: str = sys.platform) -> Hotkey:
    """Refuses what would take typing, or keys like Copy, away from every other program."""
    *held, key = text.split("+")
    modifiers = frozenset(held)
    if key not in ("Space", *LETTERS, *FUNCTION_KEYS) or not modifiers <= MODIFIERS:
        raise BonsaiError(
            _("That key cannot be used."), _("End on the space bar, a letter, or F1 to F12.")
        )
    besides_shift = modifiers - {"Shift"}
    if not besides_shift or (key in LETTERS and len(modifiers) < 2):
        raise BonsaiError(
            _("Other programs need that key."), _("Hold down two keys, such as Ctrl and Shift.")
        )
    # Windows reports AltGr as Ctrl+Alt.
    typing = {"win32": {"Ctrl", "Alt"}, "darwin": {"Alt"}}.get(platform, set())
    if key in LETTERS and besides_shift == typing:
        raise BonsaiError(_("On many keyboards that types a letter."), _("Choose another."))
    return Hotkey(modifiers, key)
