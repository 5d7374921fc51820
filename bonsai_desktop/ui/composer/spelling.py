"""Wavy lines under the misspelt words in view, and their corrections on a right-click."""

import asyncio
import functools
import os
import re

from PySide6.QtCore import QEvent, QLocale, QObject, QPoint, QTimer
from PySide6.QtGui import QColor, QContextMenuEvent, QGuiApplication, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from bonsai_desktop.system.desktop.spelling.speller import Speller
from bonsai_desktop.system.desktop.spelling.words import APOSTROPHES, words_in
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import add_item

DELAY_MS = 250
# Characters past the view's end, so that its last word or address is whole.
MARGIN = 200
# In characters. A longer message was pasted, and marks would slow each key in it.
LONGEST_CHECKED = 100_000
MOST_LANGUAGES = 4
MENU_SECONDS = 2.0


def languages() -> list[str]:
    """The person's, as `en_GB`: one for each language, with the country that they name first."""
    system = QLocale.system()
    names = [*os.environ.get("LANGUAGE", "").split(":"), *system.uiLanguages()]
    locales = [QLocale(name) for name in names if name]
    found: dict[QLocale.Language, str] = {}
    for locale in (*locales, system, QGuiApplication.inputMethod().locale()):
        if re.fullmatch(r"[a-z]+_\w+", locale.name()):
            found.setdefault(locale.language(), locale.name())
    return list(found.values())[:MOST_LANGUAGES]


class Spelling(QObject):
    """The marks are extra selections, which change neither the text nor what Undo does."""

    def __init__(self, editor: QPlainTextEdit, tasks: Tasks) -> None:
        super().__init__(editor)
        self._editor, self._tasks = editor, tasks
        self.speller: Speller | None = None
        self._typed_at = -1
        self._checking = False
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self._mark)

    def on_typing(self) -> None:
        editor = self._editor
        self._typed_at = editor.textCursor().position()
        if not self.speller:
            self.speller = speller = Speller(languages())
            editor.destroyed.connect(lambda: speller.stop())
            editor.textChanged.connect(self._mark_soon)
            editor.cursorPositionChanged.connect(self._mark_soon)
            editor.verticalScrollBar().valueChanged.connect(self._mark_soon)
            # The menu key's event comes to the editor, and the mouse's to its viewport.
            if speller.available:
                editor.installEventFilter(self)
                editor.viewport().installEventFilter(self)
        self._mark_soon()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QContextMenuEvent):
            return self._offer_corrections(event)
        if event.type() in (QEvent.Type.Show, QEvent.Type.Resize, QEvent.Type.StyleChange):
            self._mark_soon()
        return False

    def _mark_soon(self) -> None:
        if self.speller and self.speller.available and not self._timer.isActive():
            self._timer.start()

    def _mark(self) -> None:
        if not (speller := self.speller) or not self._editor.isVisible():
            return
        words = self._words_in_view()
        marks = [self._wavy(place, word) for place, word in words if speller.is_wrong(word)]
        self._editor.setExtraSelections(marks)
        if not self._checking and (new := speller.unchecked([word for _place, word in words])):
            self._checking = True
            self._tasks.start(self._check(speller, new))

    async def _check(self, speller: Speller, words: list[str]) -> None:
        try:
            await speller.check(words)
        finally:
            self._checking = False
        self._mark()

    def _words_in_view(self) -> list[tuple[int, str]]:
        """With their positions in the document, and without the one being typed."""
        editor = self._editor
        if editor.document().characterCount() > LONGEST_CHECKED:
            return []
        # In right-to-left text the corners swap their parts.
        area = editor.viewport().rect()
        corners = (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight())
        places = [editor.cursorForPosition(corner).position() for corner in corners]
        first = min(places)
        last = min(max(places) + MARGIN, editor.document().characterCount() - 1)
        text = self._span(0, last).selectedText().replace("\u2029", "\n")
        start = max(0, len(text) - (last - first))
        caret = editor.textCursor().position()
        words = []
        for index, word in words_in(text, start):
            place = last - _units(text[index:])
            unfinished = text.startswith(tuple(APOSTROPHES), index + len(word))
            end = place + _units(word)
            being_typed = caret == self._typed_at and place < caret <= end + unfinished
            if end >= first and not being_typed:
                words.append((place, word))
        return words

    def _span(self, start: int, end: int) -> QTextCursor:
        cursor = QTextCursor(self._editor.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _wavy(self, place: int, word: str) -> QTextEdit.ExtraSelection:
        cursor, look = self._span(place, place + _units(word)), QTextCharFormat()
        cursor.setKeepPositionOnInsert(True)
        look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        look.setUnderlineColor(QColor(theme.colours().warning))
        mark = QTextEdit.ExtraSelection()
        mark.cursor, mark.format = cursor, look
        return mark

    def _offer_corrections(self, event: QContextMenuEvent) -> bool:
        editor, at = self._editor, event.globalPos()
        cursor = editor.cursorForPosition(editor.viewport().mapFromGlobal(at))
        if event.reason() is QContextMenuEvent.Reason.Keyboard:
            cursor = editor.textCursor()
            at = editor.viewport().mapToGlobal(editor.cursorRect().bottomLeft())
        for mark in editor.extraSelections():
            word = QTextCursor(mark.cursor)
            under = word.selectionStart() <= cursor.position() <= word.selectionEnd()
            if self.speller and under and word.hasSelection():
                self._tasks.start(self._show_menu(self.speller, word, at))
                return True
        return False

    async def _show_menu(self, speller: Speller, word: QTextCursor, at: QPoint) -> None:
        spelt = word.selectedText()
        asking = self._tasks.start(speller.corrections(spelt))
        await asyncio.wait([asking], timeout=MENU_SECONDS)
        if word.selectedText() != spelt:
            return
        menu = self._editor.createStandardContextMenu()
        menu.aboutToHide.connect(menu.deleteLater)
        line = menu.insertSeparator(menu.actions()[0])
        corrections = asking.result() if asking.done() else []
        items = [
            add_item(menu, c, functools.partial(_replace, word, spelt, c)) for c in corrections
        ]
        if not items:
            items = [menu.addAction(_("No corrections found"))]
            items[0].setEnabled(False)
        menu.insertActions(line, items)
        menu.popup(at)


def _replace(word: QTextCursor, spelt: str, correction: str) -> None:
    if word.selectedText() == spelt:
        word.setKeepPositionOnInsert(False)
        word.insertText(correction)


def _units(text: str) -> int:
    """Qt counts in UTF-16."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
