"""An empty chat."""

import functools
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from bonsai_desktop.chat.records import TEMPORARY, Draft
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.documents.attachment import Attachment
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
        self._prompts = suggestions_for(())
        self._buttons = [
            Button(prompt, functools.partial(lambda at: suggest(self._prompts[at]), at), "wide")
            for at, prompt in enumerate(self._prompts)
        ]
        buttons = self._buttons
        for button in buttons:
            # So that the title does not jump at the first letter.
            policy = button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
            button.setSizePolicy(policy)
        self._title = title
        self._suggestions = frame(
            "", column(line, column(*buttons, margins=(0, 12, 0, 4)), row(None, self._switch, None))
        )
        self.setLayout(
            centred(column(None, title, self._suggestions, None), theme.px(420), (20, 0, 20, 0))
        )
        self.set_temporary(False)

    def fit_to(self, draft: Draft) -> None:
        """They are for someone who has typed nothing."""
        self._prompts = suggestions_for(draft.attachments)
        for button, prompt in zip(self._buttons, self._prompts, strict=True):
            button.set_label(prompt)
            button.setVisible(not draft.text.strip())

    def set_temporary(self, temporary: bool) -> None:
        self._temporary = temporary
        self._title.setText(_("Temporary chat") if temporary else _("What can I help with?"))
        line = _("Type below, or drop in a file.")
        self._line.setText(
            _("Nothing of it is saved, and it is gone when you quit Bonsai.") if temporary else line
        )
        self._switch.set_label(_("Back to a saved chat") if temporary else _("Temporary chat"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._title.setVisible(self.height() >= theme.px(ROOM_FOR_TITLE))
        self._suggestions.setVisible(self.height() >= theme.px(ROOM_FOR_SUGGESTIONS))


def suggestions_for(attachments: Sequence[Attachment]) -> tuple[str, str, str]:
    if any(attachment.rows for attachment in attachments):
        return _("What is in this table?"), _("Work out the totals"), _("Draw a chart of this")
    if any(attachment.is_document for attachment in attachments):
        return _("Summarise this"), _("Explain this in simple words"), _("List every deadline")
    if attachments:
        return _("Describe this"), _("Write out the text in this"), _("Explain what this shows")
    return (
        _("Explain how a rainbow forms"),
        _("Write a short birthday message"),
        _("Plan three easy dinners for this week"),
    )
