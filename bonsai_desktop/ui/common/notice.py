"""A sentence where something happened, with the buttons that mend it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.common.widgets import (
    Action,
    Button,
    Label,
    clear,
    copy_button,
    fill,
    icon_button,
    row,
    set_kind,
)

Offer = tuple[str, Action]
NARROWEST_TEXT = 300
MARGINS = (14, 8, 8, 8)


class Notice(QFrame):
    """A sentence with buttons, shown where something happened."""

    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._buttons = row(spacing=4)
        self._undo: Action | None = None
        self._layout = row(self.label, self._buttons, margins=MARGINS)
        self._layout.setStretch(0, 1)
        self.setLayout(self._layout)
        self.dismissed.connect(self.hide)
        self.hide()

    def tell(
        self,
        text: str,
        offers: Sequence[Offer] = (),
        *,
        kind: str = "info",
        details: str = "",
        closable: bool = True,
    ) -> None:
        if self.window().isActiveWindow() and (self.isHidden() or text != self.label.text()):
            announce(self.window(), text)
        set_kind(self, kind)
        self._layout.setContentsMargins(*((0, 0, 0, 0) if kind == "plain" else MARGINS))
        self.label.setText(text)
        self._undo = dict(offers).get(_("Undo"))
        clear(self._buttons)
        buttons = [Button(label, action) for label, action in offers]
        if details:
            buttons.insert(0, copy_button(_("Copy details"), lambda: f"{text}\n{details}"))
        if closable:
            buttons.append(icon_button("x", _("Dismiss"), self.dismissed.emit))
        fill(self._buttons, None, *buttons)
        self.show()
        self.arrange(self.width())

    def warn(
        self, problem: BonsaiError, offers: Sequence[Offer] = (), *, closable: bool = True
    ) -> None:
        self.tell(str(problem), offers, kind="warning", details=problem.details, closable=closable)

    def undo(self) -> bool:
        """For the key. Returns whether Undo was on offer."""
        undo, self._undo = self._undo if self.isVisible() else None, None
        if undo:
            undo()
        return bool(undo)

    def release_undo_key(self) -> None:
        """Something has been done since, which the key would now be meant for."""
        self._undo = None

    def arrange(self, width: int) -> None:
        """Buttons go under the text when they would squeeze it."""
        items = (self._buttons.itemAt(index) for index in range(self._buttons.count()))
        widgets = (item.widget() for item in items if item)
        beside = width - sum(widget.sizeHint().width() for widget in widgets if widget)
        direction, edges = QBoxLayout.Direction, self._layout.contentsMargins()
        too_wide = beside < edges.left() + edges.right() + self._buttons.spacing()
        self._buttons.setDirection(direction.TopToBottom if too_wide else direction.LeftToRight)
        stacked = beside < theme.px(NARROWEST_TEXT)
        self._layout.setDirection(direction.TopToBottom if stacked else direction.LeftToRight)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange(self.width())
