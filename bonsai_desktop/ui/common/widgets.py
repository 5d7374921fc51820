"""Small parts that every screen uses. `kind` picks their look in theme.qss."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QGuiApplication, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QVBoxLayout,
    QWidget,
)

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.mirroring import is_mirrored, visual

Action = Callable[[], object]
Box = TypeVar("Box", bound=QBoxLayout)
# None stands for a stretch.
Item = QWidget | QLayout | None
Margins = tuple[int, int, int, int]
AT_THE_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignAbsolute


class Label(QLabel):
    """Always plain text: Qt would otherwise guess that a file name like <b>.png is HTML."""

    def __init__(self, text: str = "", kind: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("kind", kind)
        self.setWordWrap(wrap)
        if is_mirrored():
            # Qt would put a Latin name at the left, away from the lines around it.
            self.setAlignment(self.alignment() & Qt.AlignmentFlag.AlignVertical_Mask | AT_THE_RIGHT)
        if wrap:
            # One long word, such as a path, must not widen the window.
            self.setMinimumWidth(40)
        if kind.endswith("pill"):
            self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str) -> None:
        """Takes no room while there is none."""
        self.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    def __init__(
        self, text: str, action: Action | None = None, kind: str = "", icon_name: str = ""
    ) -> None:
        super().__init__()
        self._icon_name = icon_name
        self.setProperty("kind", kind)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        # A click leaves the focus in the composer; Tab still reaches the button.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(False)
        self.set_label(text)
        self._tint_icon()
        if action:
            self.clicked.connect(lambda: action())

    def set_label(self, text: str) -> None:
        self.setText(" " * bool(text and self._icon_name) + literal(text))
        self.setAccessibleName(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut both ends off a label that has too little room."""
        if (lacking := self.sizeHint().width() - self.width()) <= 0 or not self.text():
            return super().paintEvent(event)
        self.initStyleOption(option := QStyleOptionButton())
        room = self.fontMetrics().horizontalAdvance(self.text()) - lacking
        option.text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)
        return None

    def set_icon_name(self, name: str) -> None:
        self._icon_name = name
        self._tint_icon()

    def copy(self, text: str) -> None:
        """Put that on the clipboard, and say so for a moment."""
        QGuiApplication.clipboard().setText(text)
        self.say_copied()

    def say_copied(self) -> None:
        if (label := self.text()) != _("Copied"):
            self.setText(_("Copied"))
            QTimer.singleShot(1_500, self, lambda: self.setText(label))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange:
            self._tint_icon()
        super().changeEvent(event)

    def _tint_icon(self) -> None:
        if self._icon_name:
            colours = theme.colours()
            kind = self.property("kind")
            self.setIcon(
                icon(self._icon_name, colours.quiet if kind in ("quiet", "tool") else colours.text)
            )
            size = theme.px(16 if kind == "tool" else 14)
            self.setIconSize(QSize(size, size))


def copy_button(text: str, source: Callable[[], str]) -> Button:
    button = Button(text, kind="quiet")
    button.clicked.connect(lambda: button.copy(source()))
    return button


class Choice(QComboBox):
    """A drop-down list of (label, value)."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        # On Linux, Qt gives the chosen value as the name.
        self.setAccessibleDescription(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMinimumWidth(80)

    def offer(self, options: list[tuple[str, object]], current: object) -> None:
        self.clear()
        for label, value in options:
            self.addItem(label, value)
        values = [value for _label, value in options]
        self.setCurrentIndex(values.index(current) if current in values else 0)

    def wheelEvent(self, event: QEvent) -> None:
        # Scrolling the page must not change a setting that happens to pass under the pointer.
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        arrow = QRectF(self.width() - 24, self.height() / 2 - 7, 14, 14).toRect()
        with QPainter(self) as painter:
            icon("chevron-down", theme.colours().quiet).paint(painter, visual(arrow, self.rect()))


def icon_button(icon_name: str, name: str, action: Action | None, kind: str = "quiet") -> Button:
    button = Button("", action, kind, icon_name)
    button.setAccessibleName(name)
    set_tip(button, name)
    return button


def frame(kind: str, layout: QLayout | None = None) -> QFrame:
    widget = QFrame()
    widget.setProperty("kind", kind)
    if layout:
        widget.setLayout(layout)
    return widget


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


class _Limited(QFrame):
    """Its greatest width follows the text size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self._unscaled = width * 100 / theme.px(100)
        self.setMaximumWidth(width)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange:
            self.setMaximumWidth(theme.px(self._unscaled))
        super().changeEvent(event)


def centred(content: QLayout, width: int, margins: Margins) -> QHBoxLayout:
    """A column of at most that width, in the middle of whatever room there is."""
    holder = _Limited(width)
    holder.setLayout(content)
    layout = row(None, holder, None, spacing=0, margins=margins)
    layout.setStretch(1, 1_000)
    return layout


def fill(layout: QBoxLayout, *items: Item) -> None:
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            hidden = item.isHidden() and item.testAttribute(
                Qt.WidgetAttribute.WA_WState_ExplicitShowHide
            )
            layout.addWidget(item)
            if item.parentWidget() and not hidden:
                # Qt would show it only later, and measure the layout without it until then.
                item.show()


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


def set_kind(widget: QWidget, kind: str) -> None:
    if widget.property("kind") != kind:
        widget.setProperty("kind", kind)
        for each in (widget, *widget.findChildren(QLabel)):
            each.style().unpolish(each)
            each.style().polish(each)


def add_item(menu: QMenu, text: str, action: Action) -> QAction:
    item = menu.addAction(literal(text))
    item.triggered.connect(lambda: action())
    return item


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.aboutToHide.connect(menu.deleteLater)
    return menu


def literal(text: str) -> str:
    """For buttons and menus, where & marks a shortcut."""
    return text.replace("&", "&&")


def set_tip(widget: QWidget, text: str) -> None:
    widget.setToolTip(plain_tip(text))
    # A screen reader would otherwise read the tool tip, markup and all.
    widget.setAccessibleDescription(text)


def plain_tip(text: str) -> str:
    """For tool tips, which are always read as HTML if they look like it."""
    return f"<span style='white-space: pre-wrap'>{html.escape(text)}</span>"


def _filled(layout: Box, items: tuple[Item, ...], spacing: int, margins: Margins) -> Box:
    layout.setSpacing(spacing)
    start, top, end, bottom = margins
    layout.setContentsMargins(*((end, top, start, bottom) if is_mirrored() else margins))
    fill(layout, *items)
    return layout
