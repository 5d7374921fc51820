"""A window's commands and their keys: in the menu bar on macOS, and behind a button everywhere."""

import sys
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QGridLayout, QLayout, QMenu

from bonsai_desktop.chat.records import TEMPORARY, Role
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.app.about import show_about
from bonsai_desktop.ui.app.guide import show_guide
from bonsai_desktop.ui.app.updates import check_for_updates
from bonsai_desktop.ui.capture import offer
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.scroll_page import ScrollPage
from bonsai_desktop.ui.common.widgets import (
    Action,
    Button,
    Label,
    add_item,
    column,
    frame,
    popup_menu,
)
from bonsai_desktop.ui.sidebar.searching import SHORTCUT

if TYPE_CHECKING:
    from bonsai_desktop.ui.app.main_window import Window

Keys = str | QKeySequence.StandardKey
Standard = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.menus: list[QMenu] = []
        page, commands = window.chat, window.commands
        self._begin(_("File"))
        self._add(_("New chat"), lambda: window.open_chat(NEW_CHAT), Standard.New)
        self._add(_("New temporary chat"), lambda: window.open_chat(TEMPORARY), "Ctrl+Shift+N")
        self._add(_("New project…"), commands.projects.create)
        self._add(_("New window"), lambda: window.apart_wanted.emit(NEW_CHAT), "Ctrl+Shift+W")
        self._add(_("Quick ask"), window.quick_wanted.emit)
        self._add(_("Attach…"), page.composer.choose_files, Standard.Open)
        self._add(*offer.screen_offer(window.context, page.composer), offer.KEY)
        self._add(_("Print…"), lambda: window.with_chat(commands.print), Standard.Print)
        self._add(_("Import chats…"), lambda: window.show_settings("data"))
        self._add(_("Settings"), window.show_settings, "Ctrl+,").setMenuRole(
            QAction.MenuRole.PreferencesRole
        )
        self._add(_("Close window"), window.close, Standard.Close)
        self._add(_("Quit"), QApplication.quit, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        self._begin(_("Chat"))
        self._add(_("Search chats"), window.begin_search, SHORTCUT)
        self._add(_("Find in this chat"), page.find_bar.begin, Standard.Find)
        self._add(_("Next match"), lambda: page.find_bar.step(1), Standard.FindNext)
        self._add(_("Previous match"), lambda: page.find_bar.step(-1), Standard.FindPrevious)
        self._add(
            _("Copy the last reply"),
            lambda: page.transcript.copy_message(page.last(Role.ASSISTANT)),
            "Ctrl+Shift+C",
        )
        self._add(
            _("Read the last reply aloud"),
            lambda: page.read_aloud.flip(page.last(Role.ASSISTANT)),
            "Ctrl+Shift+L",
        )
        self.menus[-1].addAction(page.composer.dictation.action)
        self._add(_("Try again"), lambda: window.with_chat(lambda chat: page.try_again()), "Ctrl+R")
        self._add(_("Rename…"), lambda: window.with_chat(commands.rename), "F2")
        self._add(_("Delete"), lambda: window.with_chat(commands.delete), "Ctrl+Shift+Backspace")
        self._add(_("Choose a model"), page.top_bar.show_models, "Ctrl+Shift+M")
        self._add(_("Chat settings"), page.chat_settings.edit)
        self._begin(_("View"))
        self._add(_("Show or hide the chats"), window.flip_sidebar, "Ctrl+B")
        self._add(_("Next chat"), lambda: window.step_chat(1), "Ctrl+PgDown", Standard.NextChild)
        self._add(
            _("Previous chat"), lambda: window.step_chat(-1), "Ctrl+PgUp", Standard.PreviousChild
        )
        self._add(_("Read the messages"), lambda: page.transcript.step(-1), "F6")
        self._add(_("Larger text"), lambda: self._zoom(1), Standard.ZoomIn, "Ctrl+=")
        self._add(_("Smaller text"), lambda: self._zoom(-1), Standard.ZoomOut)
        self._add(_("Normal text size"), lambda: self._zoom(0), "Ctrl+0")
        self._add(_("Models"), window.show_all_models)
        self._begin(_("Help"))
        self._add(_("Guide"), lambda: show_guide(window, window.context), "F1")
        self._add(_("Keyboard shortcuts"), self.show_shortcuts, "Ctrl+/")
        self._add(_("Check for updates"), lambda: check_for_updates(window, window.context))
        about = self._add(_("About Bonsai"), lambda: show_about(window, window.context))
        about.setMenuRole(QAction.MenuRole.AboutRole)
        if sys.platform == "darwin":
            for menu in self.menus:
                window.menuBar().addMenu(menu)
        else:
            window.addAction(opener := QAction(_("Menu"), window))
            opener.setShortcut(QKeySequence("F10"))
            opener.triggered.connect(self.pop_up)
        page.top_bar.more.clicked.connect(self.pop_up)

    def pop_up(self) -> None:
        menu, button = popup_menu(self._window), self._window.chat.top_bar.more
        self._window.with_chat(lambda chat: self._window.commands.fill(menu, chat))
        menu.addSeparator()
        for inner in self.menus:
            menu.addMenu(inner)
        drop_menu(menu, button, at_end=True)

    def show_shortcuts(self) -> None:
        enter, new_line = (
            ("Return", "Shift+Return")
            if self._window.chat.composer.editor.enter_sends
            else ("Ctrl+Return", "Return")
        )
        keys = [
            (_("Send"), QKeySequence(enter)),
            (_("New line"), QKeySequence(new_line)),
            (_("Stop the reply"), QKeySequence("Esc")),
            (_("Edit your last message"), QKeySequence("Up")),
            (_("Paste a long text as it is"), QKeySequence("Ctrl+Shift+V")),
        ]
        if (global_key := self._window.global_key) and global_key.is_held:
            chosen = self._window.context.services.settings.values.quick_ask_key
            if not global_key.chosen_by_desktop:
                keys.append((_("Quick ask, from any program"), QKeySequence(chosen)))
        actions = [*(a for menu in self.menus for a in menu.actions()), *self._window.actions()]
        keys += [
            (a.text().rstrip("…"), a.shortcut()) for a in dict.fromkeys(actions) if a.shortcuts()
        ]

        def build(dialog: QDialog) -> QLayout:
            page = ScrollPage(_("Keyboard shortcuts"), Button(_("Close"), dialog.accept))
            grid = QGridLayout()
            grid.setSpacing(8)
            for line, (name, key) in enumerate(keys):
                grid.addWidget(Label(name, wrap=True), line, 0)
                shown = Label(key.toString(QKeySequence.SequenceFormat.NativeText), "pill")
                grid.addWidget(shown, line, 1, Qt.AlignmentFlag.AlignRight)
            grid.setColumnStretch(0, 1)
            page.add(frame("", grid))
            page.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            room = self._window.size()
            dialog.resize(min(theme.px(480), room.width() - 40), room.height() - 60)
            return column(page)

        open_dialog(self._window, _("Keyboard shortcuts"), build)

    def _begin(self, title: str) -> None:
        self.menus.append(QMenu(title, self._window))

    def _add(self, text: str, action: Action, *keys: Keys) -> QAction:
        item = add_item(self.menus[-1], text, action)
        bound = [
            k
            for key in keys
            for k in (
                [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
            )
        ]
        # A key that is bound twice does nothing.
        item.setShortcuts([key for at, key in enumerate(bound) if key not in bound[:at]])
        # On macOS, Qt would otherwise move items to the application's menu by their words.
        item.setMenuRole(QAction.MenuRole.NoRole)
        self._window.addAction(item)
        return item

    def _zoom(self, by: int) -> None:
        settings, sizes = self._window.context.services.settings, theme.TEXT_PERCENTS
        at = min(range(len(sizes)), key=lambda at: abs(sizes[at] - settings.values.text_percent))
        percent = sizes[max(0, min(len(sizes) - 1, at + by))] if by else 100
        self._window.context.change_settings(text_percent=percent)
