"""All the app's windows, on one set of services."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QPoint
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.store.queries import NEW_CHAT, OTHER_WINDOW
from bonsai_desktop.services import Services
from bonsai_desktop.system.desktop.hotkey.keys import TakenError
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.settings import Values
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.app.activity import Activity
from bonsai_desktop.ui.app.main_window import Window
from bonsai_desktop.ui.app.open_with import OpenWith
from bonsai_desktop.ui.app.tray_icon import TrayIcon
from bonsai_desktop.ui.app.updates import check_weekly
from bonsai_desktop.ui.capture.offer import is_capturing
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.global_key import GlobalKey
from bonsai_desktop.ui.common.notice import Offer

if TYPE_CHECKING:
    from bonsai_desktop.ui.app.quick_window import QuickWindow

CASCADE = QPoint(32, 32)


class WindowManager:
    """A closed window is destroyed, but for the last: the tray icon brings that one back."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.all: list[Window] = []
        self.tray: TrayIcon | None = None
        self.quick: QuickWindow | None = None
        self.key = GlobalKey(services.settings, self.ask)
        self.key.changed.listen(self._say_if_taken)
        self._said_of_key = ""
        # Chats with a reply that has not been looked at.
        self._unseen: set[str] = set()
        self._last_shown, self._had_several = NEW_CHAT, False
        app = QApplication.instance()
        self._open_with = OpenWith(app) if app and sys.platform == "darwin" else None
        # Read before anything is drawn, so that the window does not jump or change colour.
        values = services.settings.peek()
        theme.choose(values.theme, values.text_percent)
        self._closing: list[Window] = []
        self._tasks = Tasks(self.show_problem)
        self._make_window().restoreGeometry(
            QByteArray.fromBase64(values.window_place.encode(errors="replace"))
        )
        self._follow(values)
        self._work = Activity(services)
        self._work.ended.connect(self._notify)
        self._work.changed.connect(self._show_lively)
        services.chats.reply_ended.listen(self._note_unseen)
        services.settings.changed.listen(lambda: self._follow(services.settings.values))

    @property
    def first(self) -> Window:
        return self.all[0]

    @property
    def front(self) -> Window:
        return min(self.all, key=lambda window: (not window.isActiveWindow(), window.isHidden()))

    async def open(self, files: list[Path], prompt: str) -> None:
        """Everything that needs the disk, once the first window is on screen and taking keys."""
        problems = await self.services.open()
        await self.first.begin(problems, on_last_chat=not (files or prompt))
        self.first.open_with(files, prompt)
        self.first.chat.warm()
        await self._attend()

    def start(self, files: list[Path], prompt: str) -> None:
        """Call before the loop runs."""
        self.first.show()
        loop = asyncio.get_event_loop()
        loop.call_soon(lambda: self.first.context.start(self.open(files, prompt)))

    def start_quick(self) -> None:
        """In place of `start`, with the main window left hidden."""

        async def open_behind(quick: "QuickWindow") -> None:
            for problem in (problems := await self.services.open()):
                quick.show_problem(problem)
            await quick.take_in_unsent()
            await self.first.begin(problems, on_last_chat=False)
            quick.chat.warm()
            await self._attend()

        (quick := self._quick()).come_forward()
        asyncio.get_event_loop().call_soon(lambda: quick.context.start(open_behind(quick)))

    def ask(self) -> None:
        """Brings up Quick ask."""
        if not is_capturing():
            self._quick().come_forward()

    def on_second_launch(self, files: list[Path], prompt: str) -> None:
        self.front.come_forward().open_with(files, prompt)

    def show_problem(self, problem: BonsaiError) -> None:
        in_quick = self.quick and (self.quick.isActiveWindow() or self.front.isHidden())
        if self.quick and in_quick and self.quick.isVisible():
            self.quick.show_problem(problem)
        else:
            self.front.show_problem(problem)

    async def finish(self) -> None:
        await self.key.finish()
        if quick := self.quick:
            self.quick = None
            await quick.finish()
        if self.front.isVisible():
            self._remember_place(self.front)
            self._last_shown = self.front.chat.session.chat_id
        for window in (*self.all, *self._closing):
            await window.finish()
        await self._tasks.finish()
        if self.tray:
            self.tray.hide()
        with contextlib.suppress(BonsaiError):
            if self._had_several:
                await self.services.chats.set_last_open(self._last_shown)
            await self.services.settings.save_if_changed()

    async def open_apart(self, chat_id: str) -> None:
        """A chat is in one window at a time, so the one that shows it moves on to a new chat."""
        front, self._had_several = self.front, True
        if other := self._showing(chat_id):
            other.chat.session.switch(NEW_CHAT)
        window = self._make_window()
        self._follow(self.services.settings.values)
        window.show_chats()
        window.resize(front.size())
        window.move(front.pos() + CASCADE)
        window.come_forward().open_chat(chat_id)
        await window.begin([], on_last_chat=False)

    async def _attend(self) -> None:
        """To what comes from outside, once there are chats and settings."""
        self.key.begin()
        if self._open_with:
            self._open_with.deliver_to(lambda files: self.on_second_launch(files, ""))
        await check_weekly(self.first, self.first.context)

    def _quick(self) -> "QuickWindow":
        if not self.quick:
            from bonsai_desktop.ui.app.quick_window import QuickWindow

            self.quick = quick = QuickWindow(self.services, lambda: self.front)
            quick.shown.connect(self._show_lively)
            self._follow(self.services.settings.values)
        return self.quick

    def _take_from_quick(self, window: Window) -> None:
        if self.quick and self.quick.chat.session.draft is window.chat.session.draft:
            self.quick.let_go()

    def _say_if_taken(self) -> None:
        """Settings says all else about the key. This is for someone who is not there."""
        window, notice = self.front, self.front.chat.notice
        if not notice.isHidden() and notice.label.text() == self._said_of_key:
            notice.hide()
        is_there = window.settings and window.settings.isVisible()
        if isinstance(self.key.problem, TakenError) and notice.isHidden() and not is_there:
            text = _("Another program uses {key}, so that key does not open Quick ask.")
            self._said_of_key = text.format(key=self.key.name)
            offers: list[Offer] = [
                (_("Choose another"), lambda: window.show_settings("general")),
                (_("Do without"), lambda: window.context.change_settings(quick_ask=False)),
            ]
            notice.tell(self._said_of_key, offers, kind="warning")

    def _make_window(self) -> Window:
        # The first id that is free, with what a closed window left unsent under it.
        ids = (NEW_CHAT, *(f"{OTHER_WINDOW}{number + 1}" for number in range(len(self.all))))
        taken = {window.chat.session.own_draft for window in self.all}
        window = Window(self.services, next(own for own in ids if own not in taken))
        window.find_elsewhere = lambda chat_id: self._showing(chat_id, window)
        window.global_key = self.key
        window.quick_wanted.connect(self.ask)
        window.chat.session.switched.connect(lambda: self._take_from_quick(window))
        window.apart_wanted.connect(lambda chat_id: self._tasks.start(self.open_apart(chat_id)))
        window.closed.connect(lambda: self._on_close(window))
        window.chat.session.switched.connect(self._show_lively)
        self.all.append(window)
        return window

    def _showing(self, chat_id: str, other_than: Window | None = None) -> Window | None:
        for window in self.all:
            session = window.chat.session
            is_shared = not session.draft.is_new or session.draft.chat.project
            if window is not other_than and is_shared and session.chat_id == chat_id:
                return window
        return None

    def _on_close(self, window: Window) -> None:
        self._remember_place(window)
        if not any(other.isVisible() for other in self.all if other is not window):
            self._last_shown = window.chat.session.chat_id
        elif window in self.all:
            self.all.remove(window)
            self._closing.append(window)
            window.context.tasks.on_problem = self.show_problem
            window.context.subscriptions.close()
            window.chat.session.draft.leave()
            self._tasks.start(self._destroy(window))
            self._show_lively()

    async def _destroy(self, window: Window) -> None:
        """Once what it began is done, such as an export."""
        await window.context.tasks.finish()
        self._closing.remove(window)
        window.deleteLater()

    def _remember_place(self, window: Window) -> None:
        place = bytes(window.saveGeometry().toBase64().data()).decode()
        self.services.settings.change(window_place=place)

    def _follow(self, values: Values) -> None:
        theme.choose(values.theme, values.text_percent)
        for window in (*self.all, self.quick):
            if window:
                window.chat.composer.editor.enter_sends = values.enter_sends
        in_tray = values.tray_icon and QSystemTrayIcon.isSystemTrayAvailable()
        if in_tray or self.tray:
            self._tray().keep(in_tray)
            QApplication.setQuitOnLastWindowClosed(not in_tray)

    def _tray(self) -> TrayIcon:
        self.tray = self.tray or TrayIcon(
            lambda: self.front.come_forward(),
            lambda: self.front.come_forward().open_chat(NEW_CHAT),
            self.ask,
        )
        return self.tray

    def _note_unseen(self, conversation: Conversation, reply: Message) -> None:
        self._unseen.add(conversation.chat.id)
        self._show_lively()

    def _show_lively(self) -> None:
        shown = {window.chat.session.chat_id for window in self.all}
        if self.quick and self.quick.isVisible():
            shown.add(self.quick.chat.session.chat_id)
        self._unseen -= shown
        for window in self.all:
            window.sidebar.show_lively((self.services.chats.busy | self._unseen) - shown)

    def _notify(self, text: str, chat_id: str) -> None:
        def go_there() -> None:
            window = (self._showing(chat_id) or self.front).come_forward()
            if chat_id:
                window.open_chat(chat_id)

        if not QApplication.activeWindow():
            QApplication.alert(self.front)
            if QSystemTrayIcon.isSystemTrayAvailable():
                self._tray().notify(text, go_there)
