"""The transcript: selecting, copying and links, on top of the rest."""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QClipboard,
    QContextMenuEvent,
    QDesktopServices,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QMenu

from bonsai_desktop.chat.citations import label_of
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.revision import span_in
from bonsai_desktop.chat.support import pinpointed
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.widgets import add_item, popup_menu
from bonsai_desktop.ui.markdown.chips import source_number
from bonsai_desktop.ui.transcript.body import Body
from bonsai_desktop.ui.transcript.clipboard import (
    clipboard_data,
    message_data,
    message_html,
    message_markdown,
)
from bonsai_desktop.ui.transcript.copying import selected_html, selected_markdown, selected_text
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.reading import Readable
from bonsai_desktop.ui.transcript.row_actions import RowActions

END = 2**31 - 1
AUTO_SCROLL_MS = 25
SHOWN_ADDRESS = 90
MOST_LINKS = 20
# Parsing more messages than this would freeze the window.
MOST_AS_RICH_TEXT = 200


class Spot(NamedTuple):
    """A place in the transcript."""

    message: int
    offset: int


class Transcript(Readable):
    # A key that belongs in the composer.
    typed = Signal(QKeyEvent)

    def __init__(self, actions: RowActions) -> None:
        super().__init__(actions)
        # Kept here, not in the rows, which come and go.
        self._anchor = self._head = Spot(0, 0)
        self._pointer = QPoint()
        self._auto_scroll = QTimer(self, interval=AUTO_SCROLL_MS)
        self._auto_scroll.timeout.connect(self._drag)
        self._double_clicked = QTimer(self, singleShot=True)

    def show_messages(self, messages: list[Message]) -> int:
        same = super().show_messages(messages)
        if max(self._anchor, self._head).message >= same:
            self.deselect()
        return same

    def select(self, anchor: Spot, head: Spot) -> None:
        self._anchor, self._head = anchor, head
        self.arranged()

    def deselect(self) -> None:
        self.select(Spot(0, 0), Spot(0, 0))

    def select_all(self) -> None:
        self.select(Spot(0, 0), Spot(max(0, len(self.messages) - 1), END))

    def go_to(self, index: int, nth: int) -> None:
        """Selects that match of the marked words."""
        if span := self.match(index, nth):
            self.select(Spot(index, span[0]), Spot(index, span[1]))

    def selection(
        self,
        part: Callable[[MessageDocument, int, int], str] = selected_text,
        whole: Callable[[Message], str] = message_markdown,
    ) -> str:
        start, end = sorted((self._anchor, self._head))
        texts = []
        for index, message in enumerate(
            self.messages[start.message : end.message + 1], start.message
        ):
            if not (span := self._span(index)):
                continue
            if span == (0, END) and index not in self.rows:
                # Laying out thousands of unseen messages would freeze the window.
                texts.append(whole(message))
                continue
            texts.append(part(self.laid_out(message), *span))
        return "\n\n".join(filter(None, texts))

    def copy(self) -> None:
        """As it is shown, with rich text for the programs that take it."""
        if text := self.selection():
            few = abs(self._anchor.message - self._head.message) < MOST_AS_RICH_TEXT
            rich = self.selection(selected_html, message_html) if few else ""
            QGuiApplication.clipboard().setMimeData(clipboard_data(text, rich))

    def copy_markdown(self) -> None:
        QGuiApplication.clipboard().setText(self.selection(selected_markdown))

    def copy_message(self, message: Message | None) -> None:
        if message:
            QGuiApplication.clipboard().setMimeData(message_data(message))

    def arranged(self) -> None:
        super().arranged()
        for index, row in self.rows.items():
            row.body.select(self._span(index))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().toPoint()
        if event.button() is not Qt.MouseButton.LeftButton or not self.messages:
            return
        if self._double_clicked.isActive():
            self._select_around(QTextCursor.SelectionType.BlockUnderCursor)
            return
        spot = self._spot(self._pointer)
        extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.select(self._anchor if extends else spot, spot)
        self.held = spot.message
        self._auto_scroll.start()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self.messages:
            self._select_around(QTextCursor.SelectionType.WordUnderCursor)
            self._double_clicked.start(QGuiApplication.styleHints().mouseDoubleClickInterval())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.held is not None:
            self._pointer = event.position().toPoint()
            self.select(self._anchor, self._spot(self._pointer))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self.held = self.held is not None, None
        self._auto_scroll.stop()
        if self._anchor != self._head:
            if sys.platform == "linux" and QGuiApplication.clipboard().supportsSelection():
                QGuiApplication.clipboard().setText(self.selection(), QClipboard.Mode.Selection)
        elif dragged and (link := self._link(event.position().toPoint())):
            if source := _source(self.messages[self.index_at(event.position().toPoint())], link):
                self._actions.show_source(source)
            else:
                self._offer_link(link, event.globalPosition().toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not self.messages:
            return
        by_key = event.reason() is QContextMenuEvent.Reason.Keyboard
        focused = self.focused_row() if by_key else None
        message = self.messages[self.index_at(event.pos()) if focused is None else focused]
        menu = popup_menu(self)
        add_item(menu, _("Copy"), self.copy).setEnabled(self._anchor != self._head)
        add_item(menu, _("Copy as Markdown"), self.copy_markdown).setEnabled(
            self._anchor != self._head
        )
        add_item(menu, _("Copy message"), lambda: self.copy_message(message))
        add_item(menu, _("Select all"), self.select_all)
        if self._anchor != self._head and self._anchor.message == self._head.message:
            self._offer_for_passage(menu)
        if by_key:
            for link in _links(self.document_of(message))[:MOST_LINKS]:
                if source := _source(message, link):
                    label = _("Show {source}").format(source=label_of(source))
                    add_item(menu, label, functools.partial(self._actions.show_source, source))
                else:
                    self._add_opener(menu, link)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            if self._anchor == self._head and (focused := self.focused_row()) is not None:
                self.copy_message(self.messages[focused])
            self.copy()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.is_stepping():
            self.step(-1 if event.key() == Qt.Key.Key_Up else 1)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_all()
        elif event.key() == Qt.Key.Key_Return and (index := self.focused_row()) is not None:
            at = self.rows[index].pos() + QPoint(24, 24)
            at.setY(max(0, at.y()))
            self.contextMenuEvent(
                QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, at, self.mapToGlobal(at))
            )
        elif event.key() == Qt.Key.Key_Home:
            self.verticalScrollBar().setValue(0)
        elif event.key() == Qt.Key.Key_End:
            self.follow()
        elif event.matches(QKeySequence.StandardKey.Paste) or (
            event.text() and event.text().isprintable()
        ):
            self.typed.emit(event)
        else:
            super().keyPressEvent(event)

    def _offer_for_passage(self, menu: QMenu) -> None:
        start, selected = min(self._anchor, self._head), self.selection()
        message = self.messages[start.message]
        menu.addSeparator()
        add_item(menu, _("Ask about this"), lambda: self._actions.ask_about(selected))
        if self._actions.can_revise(message):
            before = selected_text(self.laid_out(message), 0, start.offset)
            inner = menu.addMenu(_("Rewrite this"))
            if passage := span_in(message.text, before, selected):
                self._actions.offer_revisions(inner, self.window(), message, passage)
            else:
                inner.addAction(_("Select whole sentences, without links")).setEnabled(False)

    def _span(self, index: int) -> tuple[int, int] | None:
        start, end = sorted((self._anchor, self._head))
        if start == end or not start.message <= index <= end.message:
            return None
        return (
            start.offset if index == start.message else 0,
            end.offset if index == end.message else END,
        )

    def _body_at(self, point: QPoint) -> tuple[Body, QPoint] | None:
        row = self.rows.get(self.index_at(point))
        return (row.body, row.body.mapFrom(self.viewport(), point)) if row else None

    def _spot(self, point: QPoint) -> Spot:
        inside = QPoint(point.x(), max(0, min(point.y(), self.viewport().height())))
        found = self._body_at(inside)
        return Spot(self.index_at(inside), found[0].position_at(found[1]) if found else 0)

    def _link(self, point: QPoint) -> str:
        found = self._body_at(point)
        return found[0].link_at(found[1]) if found else ""

    def _drag(self) -> None:
        y = self._pointer.y()
        if beyond := min(y, 0) or max(y - self.viewport().height(), 0):
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + beyond)
            self.select(self._anchor, self._spot(self._pointer))

    def _select_around(self, unit: QTextCursor.SelectionType) -> None:
        index, offset = self._spot(self._pointer)
        cursor = self.document_of(self.messages[index]).cursor(offset, offset)
        start = cursor.block().position()
        cursor.select(unit)
        self.select(
            Spot(index, max(start, cursor.selectionStart())), Spot(index, cursor.selectionEnd())
        )

    def _offer_link(self, link: str, at: QPoint) -> None:
        menu = popup_menu(self)
        self._add_opener(menu, link)
        add_item(menu, _("Copy address"), lambda: QGuiApplication.clipboard().setText(link))
        menu.popup(at)

    def _add_opener(self, menu: QMenu, link: str) -> None:
        """The address is shown first, since a link's text can say anything."""
        url = QUrl(link)
        if url.userInfo():
            # In https://bank.example@other.example the first name is only a disguise.
            url.setAuthority(url.authority().rpartition("@")[2])
        shown = bytes(url.toEncoded().data()).decode()
        shown = shown if len(shown) <= SHOWN_ADDRESS else f"{shown[:SHOWN_ADDRESS]}…"
        add_item(
            menu, _("Open {address}").format(address=shown), lambda: QDesktopServices.openUrl(url)
        )


def _source(message: Message, link: str) -> Source | None:
    number = source_number(link)
    return pinpointed(message.citable.sources[number - 1], message.text) if number else None


def _links(document: MessageDocument) -> list[str]:
    lines = (
        runs for placed in document.placed for runs in (placed.piece.runs, *placed.piece.cells)
    )
    return list(dict.fromkeys(run.link for runs in lines for run in runs if run.link))
