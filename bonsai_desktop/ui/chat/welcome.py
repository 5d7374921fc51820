"""An empty chat."""

import functools
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.widgets import Button, Label, centred, column, frame

ROOM_FOR_TITLE, ROOM_FOR_SUGGESTIONS = 120, 300


class Welcome(QFrame):
    def __init__(self, suggest: Callable[[str], None]) -> None:
        super().__init__()
        title = Label(_("What can I help with?"), "hero", wrap=True)
        line = Label(_("Type below, drop in a picture, or try one of these."), "lead", wrap=True)
        for label in (title, line):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        prompts = (
            _("Explain how a rainbow forms, in simple words"),
            _("Write a short birthday message for a colleague"),
            _("Plan three easy dinners for this week"),
        )
        buttons = (Button(prompt, functools.partial(suggest, prompt), "wide") for prompt in prompts)
        self._title = title
        self._suggestions = frame("", column(line, column(*buttons, margins=(0, 12, 0, 0))))
        self.setLayout(
            centred(column(None, title, self._suggestions, None), theme.px(420), (20, 0, 20, 0))
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._title.setVisible(self.height() >= theme.px(ROOM_FOR_TITLE))
        self._suggestions.setVisible(self.height() >= theme.px(ROOM_FOR_SUGGESTIONS))
