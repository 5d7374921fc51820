"""Uses the real window as a person does: by keys, clicks and drops."""

import asyncio
import sys

from PySide6.QtCore import QCoreApplication, QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFrame, QLabel

from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.services import Services
from bonsai_desktop.ui.app.window_manager import WindowManager
from tests.support.scripted import QUICK
from tests.support.waiting import until

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, home):
        self.services = Services(home, QUICK)
        self.windows = WindowManager(self.services)
        self.window = self.windows.first
        self.page = self.window.chat
        self.composer, self.transcript = self.page.composer, self.page.transcript
        self.editor = self.composer.editor
        # Qt swallows what a slot raises.
        self._errors, self._hook = [], sys.excepthook
        sys.excepthook = lambda kind, error, trace: self._errors.append(error)

    async def open(self, files=(), prompt="", before_services=None, to_chat=True):
        self.window.show()
        self.window.activateWindow()
        await until(self.window.isActiveWindow)
        if before_services:
            before_services(self)
        await self.windows.open(list(files), prompt)
        if to_chat:
            self.window.show_chat()

    async def close(self):
        await self.windows.finish()
        await self.services.close()
        for window in self.windows.all:
            window.hide()
            window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        sys.excepthook = self._hook
        if self._errors:
            raise self._errors[0]

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def press(self, key, modifiers=NO_KEYS):
        QTest.keyClick(QApplication.focusWidget(), key, modifiers)

    def send(self, text):
        self.type(text)
        self.press(Qt.Key.Key_Return)

    async def ask(self, text):
        """Sends, and returns the finished reply."""
        count = len(self.transcript.messages)
        self.send(text)
        await until(lambda: len(self.transcript.messages) > count)
        return await self.reply()

    async def reply(self):
        await until(lambda: self.transcript.messages)
        await until(lambda: self.transcript.messages[-1].state is not ReplyState.WRITING, 120)
        await self.drawn()
        return self.transcript.messages[-1]

    async def drawn(self):
        await asyncio.sleep(0.08)

    def buttons(self, name, within=None):
        found = (within or self.window).findChildren(QAbstractButton)
        return [b for b in found if b.isVisible() and name in (b.accessibleName(), b.text())]

    async def click(self, name, within=None, index=-1):
        button = (await until(lambda: self.buttons(name, within), 30))[index]
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))

    def button_starting(self, start):
        found = (b for b in self.window.findChildren(QAbstractButton) if b.isVisible())
        return next((b for b in found if b.accessibleName().startswith(start)), None)

    async def click_chip(self, index=0):
        """One in the last reply's text. Returns the panel once its file is open."""
        body = self.transcript.rows[len(self.transcript.messages) - 1].body
        middle = body.text.rects_of(*body.text.chips[index])[0].center().toPoint()
        QTest.mouseClick(body, LEFT, pos=middle + QPoint(0, body.text.top - 4))
        await until(lambda: self.window.source and self.window.source.file, 30)
        await self.drawn()
        return self.window.source

    async def pick(self, start):
        """From the menu that is open."""
        menu = await until(QApplication.activePopupWidget)
        action = next(action for action in menu.actions() if action.text().startswith(start))
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

    async def dialog(self, kind=QDialog):
        return await until(
            lambda: next((d for d in self.window.findChildren(kind) if d.isVisible()), None)
        )

    def card(self, title):
        cards = (f for f in self.window.findChildren(QFrame) if f.isVisible())
        return next((card for card in cards if card.accessibleName() == title), None)

    def fill(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)

    def words(self):
        """All that can be read in the window."""
        labels = [label.text() for label in self.window.findChildren(QLabel) if label.isVisible()]
        rows = [row.body.text.document.toPlainText() for row in self.transcript.rows.values()]
        return "\n".join(labels + rows)

    async def sees(self, text, seconds=60):
        try:
            await until(lambda: text in self.words(), seconds)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.words()}") from None

    def drop(self, data, on=None):
        """Through the native window, so that Qt itself finds the widget that takes it."""
        if not isinstance(data, QMimeData):
            paths, data = data, QMimeData()
            data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        target = on or self.transcript
        point = QPointF(target.mapTo(self.window, target.rect().center()))
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        handle = self.window.windowHandle()
        QApplication.sendEvent(handle, QDragEnterEvent(point, actions, data, LEFT, NO_KEYS))
        drop = QDropEvent(point, actions, data, LEFT, NO_KEYS)
        QApplication.sendEvent(handle, drop)
        return drop

    async def attached(self, count):
        await until(lambda: len(self.composer.strip.attachments) == count or self._errors, 30)
        assert not self._errors
