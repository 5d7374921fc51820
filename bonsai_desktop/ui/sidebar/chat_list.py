"""The list of chats, grouped by day; or what a search found."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import (
    QAbstractListModel,
    QMimeData,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QDrag,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QMouseEvent,
    QPainter,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from bonsai_desktop.chat.records import Chat, Project
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.mirroring import isolated, visual
from bonsai_desktop.ui.common.widgets import plain_tip
from bonsai_desktop.ui.sidebar.entries import Entry, Fold
from bonsai_desktop.ui.sidebar.entries import grouped as grouped
from bonsai_desktop.ui.sidebar.hits import date_of, paint_hit

Index = QModelIndex | QPersistentModelIndex
ROW_HEIGHT, HIT_HEIGHT = 37, 54
END_ROOM = 28
ARROW_ROOM = 18
CHATS_TYPE = "application/x-bonsai-chats"
_MIDDLE_START = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


class Entries(QAbstractListModel):
    """The rows of the sidebar's list."""

    def __init__(self) -> None:
        super().__init__()
        self.items: Sequence[Entry] = []
        # The chats with a reply on its way or not yet seen.
        self.lively: set[str] = set()
        # What stands at the end of a project's row, by its id; None if there is no such project.
        self.note_on: Callable[[str], str | None] = lambda project_id: None
        # The row over which chats are being dragged.
        self.target = -1
        # The words that were searched for.
        self.terms: Sequence[str] = ()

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
            return f"{date_of(item)} {item.excerpt}".strip()
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.isValid() and not isinstance(self.items[index.row()], str):
            flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
            is_chat = isinstance(self.items[index.row()], Chat)
            return flags | Qt.ItemFlag.ItemIsDragEnabled if is_chat else flags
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
        selected = (
            bool(state & QStyle.StateFlag.State_Selected) or index.row() == self._entries.target
        )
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
        whole = QRectF(area)
        area.adjust(10, 0, -8, 0)
        if isinstance(item, str):
            _write(painter, visual(area.adjusted(0, 8, 0, 0), whole), item, 12, 600, colours.quiet)
        elif isinstance(item, Hit):
            paint_hit(painter, area, item, self._entries.terms)
        elif isinstance(item, Fold):
            note = self._entries.note_on(item.project.id) if item.project else None
            _paint_fold(painter, option.rect, item, note or "", hovered and bool(item.project))
        else:
            if isinstance(item, Chat) and self._entries.note_on(item.project) is not None:
                area.adjust(theme.px(ARROW_ROOM), 0, 0, 0)
            if isinstance(item, Chat) and (hovered or item.id in self._entries.lively):
                area.setRight(option.rect.right() - theme.px(END_ROOM))
                _paint_end(painter, option.rect, hovered)
            _write(
                painter, visual(area, whole), item.title, 14, 500 if selected else 400, colours.text
            )
        painter.restore()


def _write(painter: QPainter, area: QRectF, text: str, size: int, weight: int, colour: str) -> None:
    painter.setFont(theme.font(size, weight=weight))
    painter.setPen(QColor(colour))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
    alignment = QStyle.visualAlignment(QGuiApplication.layoutDirection(), _MIDDLE_START)
    painter.drawText(area, alignment, isolated(shown))


def _paint_fold(painter: QPainter, row: QRect, fold: Fold, note: str, hovered: bool) -> None:
    colours, size = theme.colours(), theme.px(14)
    arrow = QRect(row.left() + 8, row.center().y() - size // 2 + 1, size, size)
    icon("chevron-down" if fold.is_open else "chevron-right", colours.quiet).paint(
        painter, visual(arrow, row)
    )
    area = QRectF(row).adjusted(10 + theme.px(ARROW_ROOM), 0, -8, 0)
    painter.setFont(theme.font(12))
    end = theme.px(END_ROOM) if hovered else painter.fontMetrics().horizontalAdvance(note) + 2
    if hovered:
        _paint_end(painter, row, hovered)
    else:
        place = visual(area.adjusted(area.width() - end, 0, 0, 0), QRectF(row))
        _write(painter, place, note, 12, 400, colours.quiet)
    colour = colours.text if fold.project else colours.quiet
    _write(
        painter, visual(area.adjusted(0, 0, -end - 6, 0), QRectF(row)), fold.title, 14, 400, colour
    )


def _paint_end(painter: QPainter, row: QRect, hovered: bool) -> None:
    """The menu's dots under the pointer; else the dot of a reply."""
    size = theme.px(16 if hovered else 8)
    spot = QRect(0, 0, size, size)
    spot.moveCenter(QPoint(row.right() - theme.px(END_ROOM) // 2 - 2, row.center().y()))
    spot = visual(spot, row)
    if hovered:
        icon("ellipsis", theme.colours().text).paint(painter, spot)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.colours().accent))
        painter.drawEllipse(spot)


class EntryList(QListView):
    chosen = Signal(object)
    # Each with a chat, a project, or a list of several chats.
    menu_wanted = Signal(object, QPoint)
    rename_wanted = Signal(object)
    delete_wanted = Signal(object)
    flipped = Signal(object)
    # With chats, and a project or None.
    dropped = Signal(object, object)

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
        self._is_extending = False
        self.clicked.connect(lambda index: None if self._is_extending else self.choose(index))

    def selected_chats(self) -> list[Chat]:
        items = (self._item(index) for index in self.selectedIndexes())
        return [item for item in items if isinstance(item, Chat)]

    def choose(self, index: QModelIndex) -> None:
        if isinstance(item := self._item(index), Fold) and not item.project:
            self.flipped.emit(item)
        elif item and not isinstance(item, str):
            self.chosen.emit(item)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        along = self.viewport().width() - point.x() if self.isRightToLeft() else point.x()
        index, on_dots = self.indexAt(point), along > self.viewport().width() - theme.px(END_ROOM)
        if event.button() is not Qt.MouseButton.LeftButton:
            return
        self._is_extending = event.modifiers() != Qt.KeyboardModifier.NoModifier
        if on_dots and (meant := self._meant(index)):
            self.menu_wanted.emit(meant, event.globalPosition().toPoint())
        elif isinstance(item := self._item(index), Fold) and along < 10 + theme.px(ARROW_ROOM):
            self.flipped.emit(item)
        else:
            super().mousePressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() is QContextMenuEvent.Reason.Keyboard
        index = self.currentIndex() if by_key else self.indexAt(event.pos())
        if meant := self._meant(index):
            self.menu_wanted.emit(
                meant,
                self.mapToGlobal(self.visualRect(index).center()) if by_key else event.globalPos(),
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        item, meant = self._item(self.currentIndex()), self._meant(self.currentIndex())
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.choose(self.currentIndex())
        elif isinstance(meant, Chat | Project) and event.key() == Qt.Key.Key_F2:
            self.rename_wanted.emit(meant)
        elif meant and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_wanted.emit(meant)
        elif isinstance(item, Fold) and event.key() == (
            Qt.Key.Key_Left if item.is_open != self.isRightToLeft() else Qt.Key.Key_Right
        ):
            self.flipped.emit(item)
        else:
            super().keyPressEvent(event)

    def startDrag(self, actions: Qt.DropAction) -> None:
        drag = QDrag(self)
        drag.setMimeData(dragged(self.selected_chats()))
        drag.setPixmap(self.viewport().grab(self.visualRect(self.currentIndex())))
        drag.exec(Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(CHATS_TYPE))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        # For scrolling at the edges.
        super().dragMoveEvent(event)
        self._aim_at(self._fold_above(event.position().toPoint()))
        event.accept()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(event)
        self._aim_at(-1)

    def dropEvent(self, event: QDropEvent) -> None:
        self.dragLeaveEvent(QDragLeaveEvent())
        ids = bytes(event.mimeData().data(CHATS_TYPE).data()).decode().split()
        chats = [item for item in self.entries.items if isinstance(item, Chat) and item.id in ids]
        fold = self._item(self.entries.index(self._fold_above(event.position().toPoint())))
        if not isinstance(fold, Fold) or fold.project:
            self.dropped.emit(chats, fold.project if isinstance(fold, Fold) else None)
        event.accept()

    def _aim_at(self, row: int) -> None:
        self.entries.target = row
        self.viewport().update()

    def _fold_above(self, point: QPoint) -> int:
        """The row of the project that the point is in; -1 outside all."""
        items, at = self.entries.items, self.indexAt(point).row()
        while at >= 0 and isinstance(items[at], Chat):
            at -= 1
        return at if at >= 0 and isinstance(items[at], Fold) else -1

    def _item(self, index: QModelIndex) -> Entry | None:
        return self.entries.items[index.row()] if index.isValid() else None

    def _meant(self, index: QModelIndex) -> Chat | Project | list[Chat] | None:
        item, selected = self._item(index), self.selected_chats()
        if isinstance(item, Chat):
            return selected if len(selected) > 1 and item in selected else item
        return item.project if isinstance(item, Fold) else None


def dragged(chats: Sequence[Chat]) -> QMimeData:
    data = QMimeData()
    data.setData(CHATS_TYPE, " ".join(chat.id for chat in chats).encode())
    return data
