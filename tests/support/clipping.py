"""Finds what a person would see cut off."""

import functools

from PySide6.QtWidgets import QLabel, QPushButton, QScrollArea, QWidget

from bonsai_desktop.ui.attachments.document_chip import DocumentChip
from bonsai_desktop.ui.common.widgets import ElidedLabel

# A button's padding can lose this much before a letter is touched.
SLACK = 10


def clipped(window):
    return [
        f"{type(widget).__name__}: {words}"
        for widget in window.findChildren(QWidget)
        if widget.isVisible() and (words := _cut(widget))
    ]


async def clipped_on_pages(driver):
    """In the chat on show, and on every page that can take its place."""
    window, found = driver.window, []
    window.show_settings()
    settings = [functools.partial(window.show_settings, name) for name in window.settings.pages]
    for show in (window.show_chat, window.show_bin, window.show_all_models, *settings):
        show()
        await driver.drawn()
        found += clipped(window)
    return found


def _cut(widget):
    if isinstance(widget, ElidedLabel | DocumentChip):
        # These end in … by design.
        return None
    if isinstance(widget, QScrollArea):
        beyond = widget.horizontalScrollBar().maximum()
        return beyond and f"scrolls {beyond} px sideways"
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.heightForWidth(widget.width()) > widget.height() + 2 and widget.text()
    if isinstance(widget, QLabel):
        return widget.sizeHint().width() > widget.width() + 1 and widget.text()
    if isinstance(widget, QPushButton):
        return widget.sizeHint().width() > widget.width() + SLACK and widget.text()
    return None
