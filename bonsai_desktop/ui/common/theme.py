"""Colours and text sizes, light or dark as the system is."""

import functools
import os
import re
from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from bonsai_desktop.system.resources import read_toml, resource

COLUMN = 720
TEXT_PERCENTS = (80, 90, 100, 110, 125, 150, 175, 200)
_TEXT_SIZES = (12, 13, 14, 15, 20, 26)
# Windows and macOS name Courier or Menlo's older sibling as their fixed font.
_MONO_FAMILIES = ("Cascadia Mono", "Consolas", "SF Mono", "Menlo")
_OTHER_SIDE = {"left": "right", "right": "left"}


@dataclass(frozen=True)
class Colours:
    page: str
    sidebar: str
    card: str
    text: str
    quiet: str
    line: str
    hover: str
    accent: str
    on_accent: str
    soft: str
    selection: str
    warning: str
    warning_ground: str
    unrelated: str
    blue: str
    purple: str
    marker: str = "#FBE7A3"


@dataclass(frozen=True)
class _Choice:
    scheme: str = "system"
    text_percent: int = 100


_choice = _Choice()


def choose(scheme: str, text_percent: int) -> None:
    global _choice
    choice = _Choice(scheme, max(TEXT_PERCENTS[0], min(TEXT_PERCENTS[-1], text_percent)))
    if choice != _choice and isinstance(app := QApplication.instance(), QApplication):
        _choice = choice
        # So that the window's frame and the system's dialogs follow.
        schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
        app.styleHints().setColorScheme(schemes.get(scheme, Qt.ColorScheme.Unknown))
        _apply(app)


def colours() -> Colours:
    scheme = os.environ.get("BONSAI_THEME") or _choice.scheme
    if scheme not in ("light", "dark"):
        dark = QGuiApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
        scheme = "dark" if dark else "light"
    return _colours(scheme)


def px(size: float) -> int:
    """A length that grows with the text."""
    return round(size * _choice.text_percent / 100)


def font(size: float, *, mono: bool = False, weight: int = 400) -> QFont:
    result = QFont(_mono_family()) if mono else QGuiApplication.font()
    result.setPixelSize(px(size))
    result.setWeight(QFont.Weight(weight))
    return result


def install(app: QApplication) -> None:
    """Widgets that paint themselves hear of a change through a StyleChange event."""
    app.setStyle("Fusion")
    app.styleHints().colorSchemeChanged.connect(lambda: _apply(app))
    _apply(app)


def _apply(app: QApplication) -> None:
    now = colours()
    role = QPalette.ColorRole
    palette = QPalette(QColor(now.card), QColor(now.page))
    for roles, colour in (
        ((role.Text, role.WindowText, role.ButtonText, role.HighlightedText), now.text),
        ((role.Base,), now.card),
        ((role.PlaceholderText,), now.quiet),
        ((role.Highlight,), now.selection),
        ((role.Accent, role.Link), now.accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    app.setPalette(palette)
    sizes = {f"text_{size}": f"{px(size)}px" for size in _TEXT_SIZES}
    filled = "add-page" if app.isRightToLeft() else "sub-page"
    sheet = _style_sheet().substitute(asdict(now) | sizes, mono=_mono_family(), filled=filled)
    if app.isRightToLeft():
        sheet = re.sub(r"(?<=-)(left|right)(?=:)", lambda side: _OTHER_SIDE[side[0]], sheet)
    app.setStyleSheet(sheet)


@functools.cache
def _colours(scheme: str) -> Colours:
    return Colours(**read_toml("theme.toml")[scheme])


@functools.cache
def _style_sheet() -> Template:
    return Template(resource("theme.qss").read_text(encoding="utf-8"))


@functools.cache
def _mono_family() -> str:
    installed = (family for family in _MONO_FAMILIES if QFontDatabase.hasFamily(family))
    return next(installed, QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family())
