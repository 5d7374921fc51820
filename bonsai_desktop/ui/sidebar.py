"""The list of chats, grouped by day."""

import datetime
from collections.abc import Sequence

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.widgets import Button, column, plain_tip

Index = QModelIndex | QPersistentModelIndex
ROW_HEIGHT = 37


def day_group(updated: float, today: datetime.date) -> str:
    days = (today - datetime.date.fromtimestamp(updated)).days
    if days <= 1:
        return _("Yesterday") if days == 1 else _("Today")
    if days <= 30:
        return _("Previous 7 days") if days <= 7 else _("Previous 30 days")
    return _("Earlier")


class ChatList(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        # A text is a heading.
        self.items: list[Chat | str] = []

    def set_chats(self, chats: Sequence[Chat]) -> None:
        self.beginResetModel()
        self.items, heading, today = [], "", datetime.date.today()
        for chat in chats:
            if (group := day_group(chat.updated, today)) != heading:
                self.items.append(heading := group)
            self.items.append(chat)
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return item if isinstance(item, str) else item.title
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(item, Chat):
            return plain_tip(item.title)
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.isValid() and isinstance(self.items[index.row()], Chat):
            return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return Qt.ItemFlag.NoItemFlags


class _Painter(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(10, theme.px(ROW_HEIGHT))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, state, area = theme.colours(), option.state, QRectF(option.rect)
        is_chat = bool(index.flags() & Qt.ItemFlag.ItemIsSelectable)
        selected = bool(state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if is_chat and (selected or state & QStyle.StateFlag.State_MouseOver):
            ground = QColor(colours.soft if selected else colours.hover)
            focused = state & QStyle.StateFlag.State_HasFocus
            painter.setPen(QColor(colours.accent) if focused else ground)
            painter.setBrush(ground)
            painter.drawRoundedRect(area.adjusted(0.5, 1.5, -0.5, -1.5), 8, 8)
        font = (
            theme.font(14, weight=500 if selected else 400)
            if is_chat
            else theme.font(12, weight=600)
        )
        painter.setFont(font)
        painter.setPen(QColor(colours.text if is_chat else colours.quiet))
        area.adjust(10, 0 if is_chat else 8, -8, 0)
        elide = Qt.TextElideMode.ElideRight
        text = painter.fontMetrics().elidedText(index.data(), elide, int(area.width()))
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft, text)
        painter.restore()


class Sidebar(QFrame):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.new_chat = Button(_("New chat"), kind="wide", icon_name="plus")
        self.settings = Button(_("Settings"), kind="nav")
        self.models = Button(_("Models"), kind="nav")
        self.models.setCheckable(True)
        self.chats = ChatList()
        self.list = QListView(uniformItemSizes=True)
        self.list.setModel(self.chats)
        self.list.setItemDelegate(_Painter(self.list))
        self.list.setProperty("kind", "chats")
        self.list.setAccessibleName(_("Chats"))
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setMouseTracking(True)
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.clicked.connect(self._choose)
        self.list.activated.connect(self._choose)
        self.setProperty("kind", "sidebar")
        self.setLayout(
            column(
                self.new_chat, self.list, self.models, self.settings, spacing=4, margins=(12,) * 4
            )
        )

    def show_chats(self, chats: Sequence[Chat], current: str) -> None:
        scrolled = self.list.verticalScrollBar().value()
        self.chats.set_chats(chats)
        self.list.doItemsLayout()
        self.list.verticalScrollBar().setValue(scrolled)
        self.mark(current)

    def mark(self, chat_id: str) -> None:
        items = enumerate(self.chats.items)
        at = next((n for n, item in items if isinstance(item, Chat) and item.id == chat_id), -1)
        self.list.setCurrentIndex(self.chats.index(at))

    def _choose(self, index: QModelIndex) -> None:
        if isinstance(item := self.chats.items[index.row()], Chat):
            self.chosen.emit(item.id)
