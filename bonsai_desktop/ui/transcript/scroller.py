"""Scrolls through any number of messages, with widgets only for those in view."""

import bisect
import itertools
import time
from collections import OrderedDict

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

from bonsai_desktop.chat.citations import labels_of
from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import icon_button
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.reply_editor import ReplyEditor
from bonsai_desktop.ui.transcript.row_actions import RowActions
from bonsai_desktop.ui.transcript.rows import Row, make_row

FRAME_MS = 50
# While the model runs on the processor, whose threads all wait for one that is interrupted.
SPARING_FRAME_MS = 100
# A frame that takes long, as one in a very long table does, is followed by a longer rest.
REST_PER_WORK, LONGEST_REST_MS = 12, 400
GAP = 10
SIDE = 20
KEPT_DOCUMENTS = 24


class Scroller(QAbstractScrollArea):
    """Heights are guesses until a message has been in view; the view holds still as they change."""

    failed = Signal(BonsaiError)

    def __init__(self, actions: RowActions) -> None:
        super().__init__()
        self.messages: list[Message] = []
        self.rows: dict[int, Row] = {}
        # The row that took a mouse press gets the whole drag, so it must outlive its time in view.
        self.held: int | None = None
        self.sparing = False
        self._begun: Message | None = None
        self.keeps_start_in_view = True
        self._actions = actions
        self._heights: list[int] = []
        self._tops = [GAP]
        self._documents: OrderedDict[int, MessageDocument] = OrderedDict()
        self._stale: set[int] = set()
        self._following = True
        # The reply whose beginning is kept in view as it grows, until the end is asked for.
        self._growing: Message | None = None
        # A message, and the height in it, that the next arrangement starts from.
        self._wanted: tuple[int, int] | None = None
        self._arranging = False
        self._placed = range(0)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._draw_frame)
        self._next_frame = 0.0
        self._to_end = icon_button("arrow-down", _("Go to the end"), self.follow, "floating")
        self._to_end.setParent(self)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # Always there, so that its coming does not rewrap the text.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAutoFillBackground(False)
        # Qt scrolls by copying pixels only where nothing shows through.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.verticalScrollBar().setSingleStep(24)

    def show_messages(self, messages: list[Message]) -> int:
        """Keeps what is the same at the start, and returns how many messages that is."""
        pairs = zip(self.messages, messages, strict=False)
        same = sum(1 for _pair in itertools.takewhile(lambda pair: pair[0] is pair[1], pairs))
        for index in [index for index in self.rows if index >= same]:
            self._drop(index)
        if not same:
            self._documents.clear()
            self._following, self._growing = True, None
        self.messages = messages
        self._heights[same:] = _guessed_heights(messages[same:])
        self._sum_heights(same)
        self._stale.update(self.rows)
        self.arrange()
        return same

    def refresh(self, message: Message | None = None) -> None:
        """Redraw that message, or all in view, with the next frame."""
        self._stale.update(i for i, row in self.rows.items() if message in (None, row.message))
        if message and message.state is not ReplyState.WRITING:
            self._timer.start(0)
        elif message and (message.text or message.thinking) and message is not self._begun:
            # The person is waiting for the first words.
            self._begun = message
            self._timer.start(0)
        elif not self._timer.isActive():
            self._timer.start(max(0, round(1000 * (self._next_frame - time.monotonic()))))

    def follow(self) -> None:
        self._following, self._growing = True, None
        self.arrange()

    def reveal(self, index: int, offset: int = -GAP) -> Row:
        """Scrolls until that height in the message is at the top, or as near as can be."""
        message = self.messages[index]
        self.laid_out(message)
        self._following, self._wanted = False, (index, offset)
        self._heights[index] = self._measure(index)
        self._sum_heights(index)
        row = self.rows[index]
        self.arrange()
        bar = self.verticalScrollBar()
        self._following = bar.value() >= bar.maximum()
        return row

    def index_at(self, point: QPoint) -> int:
        return self._index_at_height(point.y() + self.verticalScrollBar().value())

    def document_of(self, message: Message) -> MessageDocument:
        in_view = (row.body.text for row in self.rows.values() if row.message is message)
        document = self._documents.pop(message.id, None) or next(in_view, None)
        document = document or MessageDocument(markdown=message.role is Role.ASSISTANT)
        self._documents[message.id] = document
        while len(self._documents) > KEPT_DOCUMENTS:
            self._documents.popitem(last=False)
        return document

    def laid_out(self, message: Message) -> MessageDocument:
        """To its end, however long that takes."""
        document = self.document_of(message)
        while not _advance(document, message):
            pass
        return document

    def arrange(self) -> None:
        if self._arranging:
            return
        self._arranging = True
        try:
            self._place(*self._measure_what_is_in_view())
            self._note_growing()
        finally:
            self._arranging = False
        self.arranged()

    def arranged(self) -> None:
        """Rows may have come and gone."""

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if not self._arranging:
            bar = self.verticalScrollBar()
            self._following, self._growing = bar.value() >= bar.maximum(), None
            self.arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.colours().page))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._stale.update(self.rows)
        self.arrange()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange and self.rows:
            # Documents hold their colours and sizes, so they are made again.
            for index in list(self.rows):
                self._drop(index)
            self._documents.clear()
            self.refresh()
        super().changeEvent(event)

    def focus_editor(self, reply: Message) -> QWidget | None:
        """The box in which that reply is being edited."""
        if reply not in self.messages:
            return None
        index = self.messages.index(reply)
        self._following = False
        self._stale.add(index)
        self.arrange()
        row = self.rows.get(index) or self.reveal(index)
        if not (editor := row.findChild(ReplyEditor)):
            return None
        if editor.y() + row.y() < 0 and not editor.hasFocus():
            # The caret goes where the person is reading, so that the view need not jump.
            editor.setTextCursor(editor.cursorForPosition(QPoint(0, 24 - editor.y() - row.y())))
        editor.setFocus()
        return editor

    def bring_into_view(self, widget: QWidget, area: QRect) -> None:
        y, bar = widget.mapTo(self.viewport(), area.topLeft()).y(), self.verticalScrollBar()
        below = y + area.height() + 8 - self.viewport().height()
        bar.setValue(bar.value() + min(0, y - 8) + max(0, below))

    def _keep_caret_in_view(self) -> None:
        editor = self.window().focusWidget()
        if isinstance(editor, ReplyEditor) and not self._arranging:
            self._following = False
            self._stale.update(self.rows)
            self.arrange()
            self.bring_into_view(editor, editor.cursorRect())

    def _draw_frame(self) -> None:
        began = time.thread_time()
        self.arrange()
        rest = min(LONGEST_REST_MS / 1000, REST_PER_WORK * (time.thread_time() - began))
        least = SPARING_FRAME_MS if self.sparing else FRAME_MS
        self._next_frame = time.monotonic() + max(least / 1000, rest)

    def _column(self) -> tuple[int, int]:
        """Left edge and width, lined up with the composer below, which has no scroll bar."""
        width = max(100, min(theme.px(theme.COLUMN), self.width() - 2 * SIDE))
        return (self.width() - width) // 2, width

    def _sum_heights(self, start: int) -> None:
        steps = [height + GAP for height in self._heights[start:]]
        self._tops[start:] = itertools.accumulate(steps, initial=self._tops[start])

    def _index_at_height(self, y: int) -> int:
        return max(0, min(len(self.messages), bisect.bisect_right(self._tops, y)) - 1)

    def _in_view(self, top: int) -> range:
        last = self._index_at_height(top + self.viewport().height())
        return range(self._index_at_height(top), min(last + 1, len(self.messages)))

    def _note_growing(self) -> None:
        last, top = self.messages[-1] if self.messages else None, self.verticalScrollBar().value()
        if last and last.state is ReplyState.WRITING and top <= self._tops[-2] - GAP:
            self._growing = last

    def _would_lose_its_start(self, top: int) -> bool:
        if not (self.keeps_start_in_view and self.messages and self.messages[-1] is self._growing):
            return False
        # A question to the person stands at the end.
        return top > self._tops[-2] - GAP and not self.messages[-1].approval

    def _measure_what_is_in_view(self) -> tuple[int, range]:
        top = self.verticalScrollBar().value()
        # A message that was already on screen stays where it is while others find their height.
        candidates = self._in_view(top)
        anchor = next((index for index in candidates if index in self.rows), candidates.start)
        offset = top - self._tops[anchor]
        (anchor, offset), self._wanted = self._wanted or (anchor, offset), None
        measured: set[int] = set()
        while True:
            end = max(0, self._tops[-1] - self.viewport().height())
            if self._following and self._would_lose_its_start(end):
                self._following, anchor, offset = False, len(self.messages) - 1, -GAP
            top = end if self._following else max(0, min(end, self._tops[anchor] + offset))
            in_view = self._in_view(top)
            due = [
                i for i in in_view if i not in measured and (i not in self.rows or i in self._stale)
            ]
            if not due:
                return top, in_view
            index = due[-1] if self._following else due[0]
            measured.add(index)
            if (height := self._measure(index)) != self._heights[index]:
                self._heights[index] = height
                self._sum_heights(index)

    def _measure(self, index: int) -> int:
        message = self.messages[index]
        if is_new := index not in self.rows:
            self.rows[index] = make_row(message, self.document_of(message), self._actions)
            self.rows[index].setParent(self.viewport())
            self.rows[index].resized.connect(self.refresh)
            self.rows[index].caret_moved.connect(self._keep_caret_in_view)
            self.rows[index].body.failed.connect(self.failed)
        row = self.rows[index]
        arrived = _advance(row.body.text, message)
        if arrived:
            self._stale.discard(index)
        else:
            self._stale.add(index)
            self._timer.start(0)
        if not arrived and (is_new or row.isHidden()):
            # A long message keeps its guessed height, unseen, until all of it is laid out.
            row.body.fit(self._column()[1])
            row.hide()
            return self._heights[index]
        row.show()
        return row.fit(self._column()[1])

    def _place(self, top: int, in_view: range) -> None:
        bar, height = self.verticalScrollBar(), self.viewport().height()
        bar.setRange(0, max(0, self._tops[-1] - height))
        bar.setPageStep(height)
        bar.setValue(top)
        # With nothing to scroll, the handle would fill the whole track.
        bar.setEnabled(bar.maximum() > 0)
        for index in [i for i in self.rows if i not in in_view and i != self.held]:
            self._drop(index)
        left, width = self._column()
        moves = (self._tops[i] - top - self.rows[i].y() for i in self._placed if i in self.rows)
        # First of all: Qt will not copy pixels once a resize has spoilt some of them.
        self.viewport().scroll(0, next(moves, 0))
        self._placed = in_view
        for index, row in self.rows.items():
            row.setGeometry(left, self._tops[index] - top, width, self._heights[index])
            body_top = row.body.mapTo(self.viewport(), QPoint()).y()
            row.body.place_code_tools(-body_top, height - body_top)
        if far_from_end := bar.maximum() - top > height // 4:
            self._to_end.adjustSize()
            self._to_end.move(
                (self.width() - self._to_end.width()) // 2, height - self._to_end.height() - 8
            )
        self._to_end.setVisible(far_from_end)

    def _drop(self, index: int) -> None:
        row = self.rows.pop(index)
        self._stale.discard(index)
        if row.isAncestorOf(self.window().focusWidget() or self):
            self.setFocus()
        row.hide()
        row.deleteLater()


def _advance(document: MessageDocument, message: Message) -> bool:
    if message.steps:
        document.labels = labels_of(message.citable)
    return document.advance(message.text, whole=message.state is not ReplyState.WRITING)


def _guessed_heights(messages: list[Message]) -> list[int]:
    line = theme.px(24)
    return [line * (len(m.text) // 70 + 1) + (204 if m.attachments else 44) for m in messages]
