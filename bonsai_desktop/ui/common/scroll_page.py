"""The frame and the parts that all scrolling pages share."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea
from shiboken6 import isValid

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.reflow import WordsAndControls
from bonsai_desktop.ui.common.widgets import Button, Item, Label, centred, column, frame, row

WIDTH = 824
# Of the page and of a card on it.
MARGINS = 76


class NarrowingScrollArea(QScrollArea):
    """Turns rows into columns rather than scroll sideways."""

    def __init__(self) -> None:
        self._stacked: list[QHBoxLayout] = []
        super().__init__(widgetResizable=True)
        self.horizontalScrollBar().rangeChanged.connect(
            self._stack_wide_rows, Qt.ConnectionType.QueuedConnection
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() > event.oldSize().width():
            while self._stacked:
                if isValid(layout := self._stacked.pop()):
                    layout.setDirection(QHBoxLayout.Direction.LeftToRight)
        QTimer.singleShot(0, self, self._stack_wide_rows)

    def _stack_wide_rows(self) -> None:
        """With large text in a small window, so that nothing is off to the side."""
        if self.horizontalScrollBar().maximum() and (inside := self.widget()):
            for layout in reversed(inside.findChildren(QHBoxLayout)):
                layout.invalidate()
                too_wide = layout.minimumSize().width() > self.viewport().width() - MARGINS
                if too_wide and layout is not inside.layout():
                    layout.setDirection(QHBoxLayout.Direction.TopToBottom)
                    self._stacked.append(layout)


class ScrollPage(NarrowingScrollArea):
    """A title, a place for a problem, and a column that scrolls."""

    def __init__(self, title: str, *beside_title: Item) -> None:
        self._footer: QFrame | None = None
        super().__init__()
        self.title = title
        self.subtitle = Label(kind="lead", wrap=True)
        self.subtitle.hide()
        self.notice = Notice()
        self.content = column(spacing=12)
        self.heading = WordsAndControls(Label(title, "title", wrap=True), *beside_title)
        heading = column(self.heading, self.subtitle, spacing=4)
        inside = column(heading, self.notice, self.content, None, spacing=12)
        self._column = frame("page", centred(inside, theme.px(WIDTH), (20, 28, 20, 28)))
        self.setWidget(self._column)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(title)

    def set_footer(self, *items: Item) -> QFrame:
        """Stays in view under the part that scrolls."""
        self._footer = frame("page", centred(column(*items), theme.px(WIDTH), (20, 8, 32, 16)))
        self._footer.setParent(self)
        self._footer.installEventFilter(self)
        return self._footer

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest and watched is self._footer:
            self._place_footer()
        return super().eventFilter(watched, event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_footer()

    def _place_footer(self) -> None:
        if footer := self._footer:
            height = max(footer.heightForWidth(self.width()), footer.minimumSizeHint().height())
            self.setViewportMargins(0, 0, 0, height)
            footer.setGeometry(0, self.height() - height, self.width(), height)

    def warn(self, problem: BonsaiError) -> None:
        self.notice.warn(problem)
        self.verticalScrollBar().setValue(0)

    def add(self, *widgets: QFrame) -> None:
        for widget in widgets:
            self.content.addWidget(widget)


class Fold(QFrame):
    """A card that shows only its title until it is opened."""

    def __init__(self, title: str, *items: Item) -> None:
        super().__init__()
        self.inside = frame("", column(*items, margins=(8, 0, 8, 8)))
        self.inside.hide()
        self.toggle = Button(title, self._flip, "picker", "chevron-right")
        self.setProperty("kind", "card")
        self.setLayout(column(row(self.toggle, None), self.inside, spacing=4, margins=(8,) * 4))

    def _flip(self) -> None:
        self.inside.setVisible(self.inside.isHidden())
        self.toggle.set_icon_name("chevron-right" if self.inside.isHidden() else "chevron-down")


def card(*items: Item, spacing: int = 8) -> QFrame:
    return frame("card", column(*items, spacing=spacing, margins=(16, 14, 16, 14)))


def section(text: str) -> Label:
    label = Label(text, "section")
    label.setContentsMargins(0, 8, 0, 0)
    return label


def described(title: str, help_text: str, *controls: Item) -> QFrame:
    """A setting: its name and a line of help, with its controls at the right."""
    words = column(
        Label(title, "strong", wrap=True), Label(help_text, "quiet", wrap=True), spacing=2
    )
    return WordsAndControls(words, *controls)
