"""Finds what a person would see cut off."""

import functools

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QLabel,
    QPushButton,
    QScrollArea,
    QStyle,
    QStyleOptionComboBox,
    QWidget,
)

from bonsai_desktop.ui.attachments.document_chip import DocumentChip
from bonsai_desktop.ui.common.widgets import ElidedLabel

# A button's padding can lose this much before a letter is touched.
SLACK = 10


def clipped(window):
    # What has only just arrived is laid out one level in each turn of the event loop.
    for _level in range(10):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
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
    if isinstance(widget, QComboBox) and widget.property("kind") == "even":
        widget.initStyleOption(option := QStyleOptionComboBox())
        field = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        room, text = widget.style().subControlRect(*field, widget).width(), widget.currentText()
        return widget.fontMetrics().horizontalAdvance(text) > room and text
    if isinstance(widget, QPushButton):
        return widget.sizeHint().width() > widget.width() + SLACK and widget.text()
    return None
