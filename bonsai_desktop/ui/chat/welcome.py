"""An empty chat."""

import functools
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from bonsai_desktop.chat.records import TEMPORARY
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import Button, Label, centred, column, frame, row

ROOM_FOR_TITLE, ROOM_FOR_SUGGESTIONS = 60, 280


class Welcome(QFrame):
    """What an empty chat shows."""

    def __init__(self, suggest: Callable[[str], None], begin: Callable[[str], None]) -> None:
        """`begin` takes NEW_CHAT or TEMPORARY."""
        super().__init__()
        self._temporary = False
        title, line = Label(kind="hero", wrap=True), Label(kind="lead", wrap=True)
        self._line = line
        self._switch = Button(
            "",
            lambda: begin(NEW_CHAT if self._temporary else TEMPORARY),
            "quiet",
            "message-circle-dashed",
        )
        for label in (title, line):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        prompts = (
            _("Explain how a rainbow forms, in simple words"),
            _("Write a short birthday message for a colleague"),
            _("Plan three easy dinners for this week"),
        )
        buttons = (Button(prompt, functools.partial(suggest, prompt), "wide") for prompt in prompts)
        self._title = title
        self._suggestions = frame(
            "", column(line, column(*buttons, margins=(0, 12, 0, 4)), row(None, self._switch, None))
        )
        self.setLayout(
            centred(column(None, title, self._suggestions, None), theme.px(420), (20, 0, 20, 0))
        )
        self.set_temporary(False)

    def set_temporary(self, temporary: bool) -> None:
        self._temporary = temporary
        self._title.setText(_("Temporary chat") if temporary else _("What can I help with?"))
        line = _("Type below, drop in a file, or try one of these.")
        self._line.setText(
            _("Nothing of it is saved, and it is gone when you quit Bonsai.") if temporary else line
        )
        self._switch.set_label(_("Back to a saved chat") if temporary else _("Temporary chat"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._title.setVisible(self.height() >= theme.px(ROOM_FOR_TITLE))
        self._suggestions.setVisible(self.height() >= theme.px(ROOM_FOR_SUGGESTIONS))
