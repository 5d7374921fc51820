"""The ways to ask for another version of a reply, and a view of what has changed."""

import asyncio
import functools
from collections.abc import Callable

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QDialog, QLayout, QMenu, QTextEdit, QWidget

from bonsai_desktop.chat import revision
from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import ask_for_line, open_dialog
from bonsai_desktop.ui.common.widgets import Button, Label, add_item, column, row


def offer_wishes(menu: QMenu, window: QWidget, revise: Callable[[str], None]) -> None:
    for label, wish in (
        (_("Shorter"), revision.SHORTER),
        (_("Longer"), revision.LONGER),
        (_("Simpler"), revision.SIMPLER),
        (_("More formal"), revision.MORE_FORMAL),
    ):
        add_item(menu, label, functools.partial(revise, _(wish)))

    def take(wish: str) -> None:
        if wish.strip():
            revise(wish.encode(errors="replace").decode())

    add_item(
        menu,
        _("Say what to change…"),
        lambda: ask_for_line(window, _("Rewrite"), _("What should change?"), "", take),
    )


def show_changes(window: QWidget, context: Context, earlier: list[Message], after: Message) -> None:
    from bonsai_desktop.chat.differences import Change, differences, most_alike

    view = QTextEdit(readOnly=True, tabChangesFocus=True)
    view.setProperty("kind", "changes")
    view.setAccessibleName(title := _("Changes from the earlier version"))
    key = Label(_("New words are underlined, and removed ones struck out."), "quiet", wrap=True)
    looks = {change: QTextCharFormat() for change in Change}
    looks[Change.REMOVED].setFontStrikeOut(True)
    looks[Change.REMOVED].setForeground(QColor(theme.colours().warning))
    looks[Change.ADDED].setFontUnderline(True)
    looks[Change.ADDED].setBackground(QColor(theme.colours().soft))

    def build(dialog: QDialog) -> QLayout:
        dialog.resize(min(theme.px(theme.COLUMN), window.width() - 40), window.height() * 2 // 3)
        foot = row(key, Button(_("Close"), dialog.accept))
        foot.setStretch(0, 1)
        return column(view, foot, spacing=12, margins=(20,) * 4)

    async def fill() -> None:
        before = await asyncio.to_thread(most_alike, [each.text for each in earlier], after.text)
        runs = await asyncio.to_thread(differences, before, after.text)
        if before == after.text:
            key.setText(_("Nothing has changed. Ask in other words, or try another model."))
        (cursor := QTextCursor(view.document())).beginEditBlock()
        for change, text in runs:
            cursor.insertText(text, looks[change])
        cursor.endEditBlock()
        view.moveCursor(QTextCursor.MoveOperation.Start)

    dialog, filling = open_dialog(window, title, build), context.tasks.start(fill())
    dialog.finished.connect(lambda: filling.cancel())
