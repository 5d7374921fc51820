"""Help, About: the version, and the licences of everything inside."""

import asyncio

from PySide6.QtWidgets import QDialog, QLabel, QLayout, QPlainTextEdit, QWidget

from bonsai_desktop import __version__
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.widgets import Button, Choice, Label, column, row


def show_about(window: QWidget, context: Context) -> None:
    from bonsai_desktop.system.licences import all_licences

    parts = Choice(_("Licence of"))
    text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    text.setProperty("kind", "log")
    text.setAccessibleName(_("Licence"))
    parts.currentIndexChanged.connect(lambda: text.setPlainText(parts.currentData() or ""))

    def build(dialog: QDialog) -> QLayout:
        picture = QLabel()
        picture.setPixmap(icon("app").pixmap(theme.px(48)))
        name = Label(_("Bonsai {version}").format(version=__version__), "title")
        line = _(
            "Private chat on your own computer. It runs on llama.cpp, and on Qt under the LGPL."
        )
        translations = _(
            "Its translations were written by an AI model, and may have mistakes. "
            "The guide says how to correct one."
        )
        lines = (Label(words, "quiet", wrap=True) for words in (line, translations))
        heading = row(picture, column(name, *lines, spacing=2), spacing=16)
        heading.setStretch(1, 1)
        chooser = row(Label(_("Licence of"), "strong"), parts, spacing=12)
        chooser.setStretch(1, 1)
        close = row(None, Button(_("Close"), dialog.accept))
        return column(heading, chooser, text, close, spacing=12, margins=(20,) * 4)

    async def read() -> None:
        licences = await asyncio.to_thread(all_licences, context.services.home.engines)
        parts.offer([(licence.name, licence.text) for licence in licences], None)

    dialog = open_dialog(window, _("About Bonsai"), build, 720)
    reading = context.tasks.start(read())
    dialog.finished.connect(lambda: reading.cancel())
