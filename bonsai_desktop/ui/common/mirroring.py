"""Right to left, for what is placed or painted by hand. Layouts mirror by themselves."""

from typing import TypeVar

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QGuiApplication

Rect = TypeVar("Rect", QRect, QRectF)


def is_mirrored() -> bool:
    return QGuiApplication.isRightToLeft()


def visual(area: Rect, within: Rect) -> Rect:
    """Where an area belongs that was placed from left to right."""
    if not is_mirrored():
        return area
    return area.translated(within.left() + within.right() - area.left() - area.right(), 0)


def isolated(text: str) -> str:
    """In its own direction, so that an English title's question mark stays at its end."""
    return f"\u2068{text}\u2069" if is_mirrored() else text
