"""The list of chats, grouped by day; or what a search found."""

import datetime
from collections.abc import Sequence

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.widgets import plain_tip

Index = QModelIndex | QPersistentModelIndex
# A text is a heading.
Entry = Chat | Hit | str
ROW_HEIGHT, HIT_HEIGHT = 37, 54
END_ROOM = 28
_MIDDLE_LEFT = (
    Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute
)


def grouped(chats: Sequence[Chat]) -> list[Entry]:
    """`chats` are the newest first."""
    midnight = datetime.datetime.combine(datetime.date.today(), datetime.time())
    ages = {0: _("Today"), 1: _("Yesterday"), 7: _("Previous 7 days"), 30: _("Previous 30 days")}
    starts = [
        ((midnight - datetime.timedelta(days)).timestamp(), name) for days, name in ages.items()
    ]
    temporary, pinned, earlier = _("Temporary"), _("Pinned"), _("Earlier")
    groups: dict[str, list[Chat]] = {
        name: [] for name in (temporary, pinned, *ages.values(), earlier)
    }
    for chat in chats:
        while starts and chat.updated < starts[0][0]:
            del starts[0]
        by_age = starts[0][1] if starts else earlier
        groups[temporary if chat.temporary else pinned if chat.pinned else by_age].append(chat)
    entries: list[Entry] = []
    for name, members in groups.items():
        entries += [name, *members] if members else []
    return entries


class Entries(QAbstractListModel):
    """The rows of the sidebar's list."""

    def __init__(self) -> None:
        super().__init__()
        self.items: Sequence[Entry] = []
        # The chats with a reply on its way or not yet seen.
        self.lively: set[str] = set()

    def set_items(self, items: Sequence[Entry]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return item if isinstance(item, str) else item.title
        if role == Qt.ItemDataRole.ToolTipRole and not isinstance(item, str):
            return plain_tip(item.title)
        if role == Qt.ItemDataRole.AccessibleDescriptionRole and isinstance(item, Hit):
            return item.excerpt
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.isValid() and not isinstance(self.items[index.row()], str):
            return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return Qt.ItemFlag.NoItemFlags


class _Painter(QStyledItemDelegate):
    def __init__(self, entries: Entries, height: int) -> None:
        super().__init__(entries)
        self._entries, self._height = entries, height

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(10, theme.px(self._height))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, state, area = theme.colours(), option.state, QRectF(option.rect)
        item = self._entries.items[index.row()]
        selected = bool(state & QStyle.StateFlag.State_Selected)
        hovered = bool(state & QStyle.StateFlag.State_MouseOver)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not isinstance(item, str) and (selected or hovered):
            ground = QColor(colours.soft if selected else colours.hover)
            painter.setPen(
                QColor(colours.accent) if state & QStyle.StateFlag.State_HasFocus else ground
            )
            painter.setBrush(ground)
            painter.drawRoundedRect(area.adjusted(0.5, 1.5, -0.5, -1.5), 8, 8)
        area.adjust(10, 0, -8, 0)
        if isinstance(item, str):
            _write(painter, area.adjusted(0, 8, 0, 0), item, 12, 600, colours.quiet)
        elif isinstance(item, Hit) and item.excerpt:
            half = area.height() / 2 - 3
            _write(painter, area.adjusted(0, 4, 0, -half), item.title, 14, 400, colours.text)
            _write(painter, area.adjusted(0, half, 0, -4), item.excerpt, 12, 400, colours.quiet)
        else:
            if isinstance(item, Chat) and (hovered or item.id in self._entries.lively):
                area.setRight(option.rect.right() - theme.px(END_ROOM))
                _paint_end(painter, option.rect, hovered)
            _write(painter, area, item.title, 14, 500 if selected else 400, colours.text)
        painter.restore()


def _write(painter: QPainter, area: QRectF, text: str, size: int, weight: int, colour: str) -> None:
    painter.setFont(theme.font(size, weight=weight))
    painter.setPen(QColor(colour))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
    painter.drawText(area, _MIDDLE_LEFT, shown)


def _paint_end(painter: QPainter, row: QRect, hovered: bool) -> None:
    """The menu's dots under the pointer; else the dot of a reply."""
    size = theme.px(16 if hovered else 8)
    spot = QRect(0, 0, size, size)
    spot.moveCenter(QPoint(row.right() - theme.px(END_ROOM) // 2 - 2, row.center().y()))
    if hovered:
        icon("ellipsis", theme.colours().text).paint(painter, spot)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.colours().accent))
        painter.drawEllipse(spot)


class EntryList(QListView):
    chosen = Signal(object)
    menu_wanted = Signal(object, QPoint)
    rename_wanted = Signal(object)
    delete_wanted = Signal(object)

    def __init__(self, name: str, height: int) -> None:
        super().__init__(uniformItemSizes=True)
        self.entries = Entries()
        self.setModel(self.entries)
        self.setItemDelegate(_Painter(self.entries, height))
        self.setProperty("kind", "chats")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(self.choose)

    def choose(self, index: QModelIndex) -> None:
        if index.isValid() and not isinstance(item := self.entries.items[index.row()], str):
            self.chosen.emit(item)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        on_dots = point.x() > self.viewport().width() - theme.px(END_ROOM)
        if event.button() is not Qt.MouseButton.LeftButton:
            return
        if on_dots and (chat := self._chat(self.indexAt(point))):
            self.menu_wanted.emit(chat, event.globalPosition().toPoint())
        else:
            super().mousePressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() is QContextMenuEvent.Reason.Keyboard
        index = self.currentIndex() if by_key else self.indexAt(event.pos())
        if chat := self._chat(index):
            self.menu_wanted.emit(
                chat,
                self.mapToGlobal(self.visualRect(index).center()) if by_key else event.globalPos(),
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chat = self._chat(self.currentIndex())
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.choose(self.currentIndex())
        elif chat and event.key() == Qt.Key.Key_F2:
            self.rename_wanted.emit(chat)
        elif chat and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_wanted.emit(chat)
        else:
            super().keyPressEvent(event)

    def _chat(self, index: QModelIndex) -> Chat | None:
        item = self.entries.items[index.row()] if index.isValid() else None
        return item if isinstance(item, Chat) else None
