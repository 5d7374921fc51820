"""One chat's own settings: the thinking switch, and the Chat settings dialog."""

import os

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QLayout

from bonsai_desktop.chat.reply_settings import VARIABLES, read_reply_settings
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.chat.session import Session
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.scroll_page import ScrollPage
from bonsai_desktop.ui.common.widgets import Button, column
from bonsai_desktop.ui.settings.answers import AnswersForm


class ChatSettings(QObject):
    def __init__(self, context: Context, session: Session, think: Button) -> None:
        super().__init__(think)
        self._context, self._session, self._think = context, session, think
        think.clicked.connect(self._flip)
        session.switched.connect(self._show)
        session.answers_changed.connect(self._show)
        context.listen(context.model_changed, self._show)

    def edit(self) -> None:
        draft = self._session.draft

        def change(answers: dict[str, str]) -> None:
            draft.set_answers(answers)
            self._session.answers_changed.emit()

        def build(dialog: QDialog) -> QLayout:
            page = ScrollPage(_("Chat settings"), Button(_("Done"), dialog.accept, "accent"))
            page.subtitle.show_text(
                _("For this chat only. What you leave empty follows Settings, Answers.")
            )
            defaults = self._context.services.settings.values.answers
            page.add(AnswersForm(self._context, draft.chat.answers, defaults, change))
            room = self._think.window().size()
            dialog.resize(min(760, room.width() - 40), room.height() - 60)
            return column(page)

        open_dialog(self._think, _("Chat settings"), build, 600)

    def _flip(self) -> None:
        self._session.set_answers(
            self._session.answers | {"think": str(int(self._think.isChecked()))}
        )

    def _show(self) -> None:
        model, variable = self._context.model(), VARIABLES["think"]
        typed = self._context.services.settings.values.answers | self._session.answers
        try:
            on = bool(read_reply_settings(typed, os.environ).get("think"))
        except BonsaiError:
            # Sending a message names the bad value.
            on = False
        self._think.setVisible(bool(model and model.thinks))
        self._think.setChecked(on)
        self._think.set_label(_("Think first: on") if on else _("Think first: off"))
        self._think.setEnabled(not (fixed := bool(os.environ.get(variable))))
        self._think.setToolTip(_("Set by {variable}").format(variable=variable) if fixed else "")
