"""For the keyboard and for screen readers."""

import functools
import itertools
from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QWidget


def announce(widget: QWidget, text: str) -> None:
    if QAccessible.isActive():
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


def order_focus(window: QWidget) -> None:
    """Tab goes as one reads. Qt's own order is that in which the widgets happened to be made."""
    focus = window.focusWidget()
    chain = [
        w
        for w in _as_read(window)
        if w is focus or (w.focusPolicy() & Qt.FocusPolicy.TabFocus and not w.focusProxy())
    ]
    # A message has the focus by arrow key alone, and Qt orders only what could take it.
    policy = focus.focusPolicy() if focus else Qt.FocusPolicy.NoFocus
    if focus:
        focus.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    for before, after in itertools.pairwise(chain):
        QWidget.setTabOrder(before, after)
    if focus:
        focus.setFocusPolicy(policy)


def _as_read(widget: QWidget) -> Iterator[QWidget]:
    children = (
        c
        for c in widget.children()
        if isinstance(c, QWidget) and c.isVisible() and not c.isWindow()
    )
    for child in sorted(children, key=functools.cmp_to_key(_compare)):
        yield child
        yield from _as_read(child)


def _compare(one: QWidget, other: QWidget) -> int:
    a, b = one.geometry(), other.geometry()
    side_by_side = a.top() <= b.bottom() and b.top() <= a.bottom()
    return a.left() - b.left() if side_by_side else a.top() - b.top()
