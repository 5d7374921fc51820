"""Find in the chat on show."""

import asyncio
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QLineEdit

from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.store.words import folded, places
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.common.widgets import Action, Label, icon_button, row
from bonsai_desktop.ui.transcript.clipboard import shown_text
from bonsai_desktop.ui.transcript.view import Transcript


class FindBar(QFrame):
    def __init__(self, transcript: Transcript, tasks: Tasks, leave: Action) -> None:
        super().__init__()
        self.field = QLineEdit(placeholderText=_("Find in this chat"))
        self.field.setAccessibleName(_("Find in this chat"))
        self.count = Label(kind="quiet")
        self._transcript = transcript
        self._tasks = tasks
        self._leave = leave
        # (which message, which of the matches in it)
        self._matches: list[tuple[int, int]] = []
        self._at = 0
        self._looking: asyncio.Task[None] | None = None
        earlier = icon_button("chevron-up", _("Previous match"), lambda: self.step(-1), "tool")
        later = icon_button("chevron-down", _("Next match"), lambda: self.step(1), "tool")
        close = icon_button("x", _("Close Find"), self.dismiss, "tool")
        self.setProperty("kind", "bar")
        self.setLayout(
            row(self.field, self.count, earlier, later, close, spacing=6, margins=(20, 6, 16, 6))
        )
        self.field.textChanged.connect(lambda: self.look(go=True))
        self.field.returnPressed.connect(self._on_enter)
        self.hide()

    def begin(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()
        self.look(go=True)

    def dismiss(self) -> None:
        self.hide()
        if self._looking:
            self._looking.cancel()
        self._transcript.mark("")
        self._transcript.deselect()
        self._leave()

    def step(self, by: int) -> None:
        if self.isHidden():
            self.begin()
        elif self._matches:
            self._at = (self._at + by) % len(self._matches)
            self._show(go=True)

    def look(self, *, go: bool = False) -> None:
        if self._looking:
            self._looking.cancel()
        if not self.isHidden():
            self._looking = self._tasks.start(self._look(go))

    async def _look(self, go: bool) -> None:
        wanted, messages = self.field.text(), list(self._transcript.messages)
        self._matches = await asyncio.to_thread(_matches, messages, wanted)
        if go:
            here = min(self._transcript.rows, default=0)
            self._at = next(
                (n for n, (index, _nth) in enumerate(self._matches) if index >= here), 0
            )
        self._at = max(0, min(self._at, len(self._matches) - 1))
        self._transcript.mark(wanted)
        self._show(go=go)

    def _show(self, *, go: bool) -> None:
        if not self._matches:
            self.count.setText(_("Not found") if self.field.text() else "")
            return
        self.count.setText(
            _("{number} of {count}").format(number=self._at + 1, count=len(self._matches))
        )
        if go:
            self._transcript.go_to(*self._matches[self._at])

    def _on_enter(self) -> None:
        self.step(
            -1 if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1
        )


def _matches(messages: Sequence[Message], wanted: str) -> list[tuple[int, int]]:
    first_word = "".join(folded(wanted).split()[:1])
    found: list[tuple[int, int]] = []
    for index, message in enumerate(messages):
        if first_word and first_word in folded(message.text):
            found += [(index, nth) for nth in range(len(places(shown_text(message), wanted)))]
    return found
