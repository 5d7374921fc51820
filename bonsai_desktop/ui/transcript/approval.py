"""The card on which a reply asks before it sends something elsewhere."""

from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from bonsai_desktop.chat.records import Approval
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.common.widgets import Button, Label, clear, column, fill, row

Start = Callable[[Coroutine[Any, Any, object]], None]

# A longer text scrolls, and so does a word that a label could not break. None of it is hidden.
LONGEST_IN_A_LABEL, LONGEST_WORD = 400, 40
SCROLLING_HEIGHT = 140


class ApprovalCard(QFrame):
    def __init__(self, start: Start) -> None:
        super().__init__()
        self._start = start
        self._shown: Approval | None = None
        self._column = column(spacing=6, margins=(16, 14, 16, 14))
        self.setProperty("kind", "card")
        self.setLayout(self._column)
        self.hide()

    def ask(self, approval: Approval | None) -> None:
        if approval is self._shown:
            return
        self._shown = approval
        clear(self._column)
        if approval:
            question = approval.question
            buttons = [Button(_("Not now"), lambda: _answer(approval, False))]
            if question.always:
                buttons.append(Button(_("Always allow"), lambda: self._allow_always(approval)))
            buttons.append(Button(question.allow, lambda: _answer(approval, True), "accent"))
            title = Label(question.title, "strong", wrap=True)
            fill(self._column, title, _all_of(question.text), row(None, *buttons))
            announce(self.window(), f"{question.title} {question.text[:LONGEST_IN_A_LABEL]}")
        self.setVisible(bool(approval))

    def _allow_always(self, approval: Approval) -> None:
        async def remember() -> None:
            if approval.question.always:
                await approval.question.always()

        self._start(remember())
        _answer(approval, True)


def _answer(approval: Approval, allowed: bool) -> None:
    if not approval.allowed.done():
        approval.allowed.set_result(allowed)


def _all_of(text: str) -> QWidget:
    if len(text) <= LONGEST_IN_A_LABEL and all(len(word) <= LONGEST_WORD for word in text.split()):
        label = Label(text, "quiet", wrap=True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        return label
    box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    box.setPlainText(text)
    box.setAccessibleName(_("What would be sent"))
    box.setFixedHeight(theme.px(SCROLLING_HEIGHT))
    return box
