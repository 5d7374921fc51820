"""Right to left, for what is placed or painted by hand. Layouts mirror by themselves."""

from typing import TypeVar

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

Rect = TypeVar("Rect", QRect, QRectF)

_MENU_GAP = 4


def is_mirrored() -> bool:
    return QGuiApplication.isRightToLeft()


def visual(area: Rect, within: Rect) -> Rect:
    """Where an area belongs that was placed from left to right."""
    if not is_mirrored():
        return area
    return area.translated(within.left() + within.right() - area.left() - area.right(), 0)


def isolated(text: str) -> str:
    """In its own direction, so that an English title's question mark stays at its end."""
    return f"\u2068{text}\u2069" if is_mirrored() or not text.isascii() else text


def drop_menu(menu: QMenu, button: QWidget, *, at_end: bool = False, above: bool = False) -> None:
    """Flush with the edge at which the button begins, or ends."""
    size = menu.sizeHint()
    left = (button.width() - size.width()) * (at_end != is_mirrored())
    top = -size.height() - _MENU_GAP if above else button.height() + _MENU_GAP
    menu.popup(button.mapToGlobal(QPoint(left, top)))


def align_by_direction(box: QPlainTextEdit) -> None:
    """Such a box keeps Arabic and Hebrew at its left. Its first line decides for all."""

    def align() -> None:
        first, option = box.document().firstBlock(), box.document().defaultTextOption()
        is_right = first.textDirection() is Qt.LayoutDirection.RightToLeft
        is_right = is_right if first.length() > 1 else is_mirrored()
        if is_right != bool(option.alignment() & Qt.AlignmentFlag.AlignRight):
            side = Qt.AlignmentFlag.AlignRight if is_right else Qt.AlignmentFlag.AlignLeft
            option.setAlignment(side | Qt.AlignmentFlag.AlignAbsolute)
            box.document().setDefaultTextOption(option)

    box.textChanged.connect(align)
    align()
