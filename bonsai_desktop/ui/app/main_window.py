"""One window: the sidebar beside a chat or another page, or the settings."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
)
from PySide6.QtWidgets import QStackedWidget, QWidget

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import PROJECT, Chat, Project
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import CancelledByPersonError
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.app.chat_window import ChatWindow
from bonsai_desktop.ui.app.drops import Drops
from bonsai_desktop.ui.app.menus import Menus
from bonsai_desktop.ui.chat.commands import ChatCommands
from bonsai_desktop.ui.chat.page import ChatPage
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.global_key import GlobalKey
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Action, fill, frame, popup_menu, row
from bonsai_desktop.ui.composer.incoming import Incoming
from bonsai_desktop.ui.sidebar.sidebar import Sidebar

if TYPE_CHECKING:
    # Each is imported when it is first shown, so that the window opens sooner.
    from bonsai_desktop.ui.models.first_run import FirstRun
    from bonsai_desktop.ui.models.page import ModelsPage
    from bonsai_desktop.ui.settings.screen import SettingsScreen
    from bonsai_desktop.ui.sidebar.bin_page import BinPage
    from bonsai_desktop.ui.sources.panel import SourcePanel

SIDEBAR, NARROW_SIDEBAR = 256, 188
# In a narrower window the sidebar and the page take turns.
ROOM_FOR_BOTH = 620
# A source takes the sidebar's place below the first width, and the chat's below the second.
ROOM_FOR_THREE, ROOM_FOR_SOURCE = 1_100, 820
SOURCE_SHARE = 0.45


class Window(ChatWindow):
    # A chat's id.
    apart_wanted = Signal(str)
    quick_wanted = Signal()
    closed = Signal()

    def __init__(self, services: Services, own_draft: str = NEW_CHAT) -> None:
        super().__init__()
        self.context = Context(
            services, Tasks(self.show_problem), self.show_settings, self.show_models, self.show_chat
        )
        self.context.show_source = self.show_source
        # The other window that shows a chat, if one does.
        self.find_elsewhere: Callable[[str], Window | None] = lambda chat_id: None
        self.global_key: GlobalKey | None = None
        self.sidebar = Sidebar(self.context, self.flip_sidebar)
        self.chat = ChatPage(self.context, own_draft)
        self.settings: SettingsScreen | None = None
        self.models: ModelsPage | None = None
        self.bin: BinPage | None = None
        self.first_run: FirstRun | None = None
        self.source: SourcePanel | None = None
        self.commands = ChatCommands(
            self.context, self, self.tell, self.open_chat, self.apart_wanted.emit
        )
        self._services = services
        self._begun = self._folded = self._peeking = False
        self._screens, self._pages = QStackedWidget(), QStackedWidget()
        # From the outside in: each new parent has Qt style all that is inside it again.
        self.setCentralWidget(self._screens)
        self._screens.addWidget(frame("page", side_by_side := row(spacing=0)))
        fill(side_by_side, self.sidebar, self._pages)
        self._side_by_side = side_by_side
        self._pages.addWidget(self.chat)
        self._drops = Drops(self, self._attach, self._insert)
        self.menus = Menus(self)
        self.setWindowTitle(_("Bonsai"))
        self.setMinimumSize(400, 480)
        self.resize(self.screen().availableSize().boundedTo(QSize(1200, 780)))
        self._connect()
        self.chat.composer.editor.setFocus()

    async def begin(self, problems: Sequence[BonsaiError], *, on_last_chat: bool) -> None:
        """Call once the services are open."""
        for problem in problems:
            self.show_problem(problem)
        self._begun = True
        library, chat_list = self._services.library, self._services.chats.chat_list
        untouched = on_last_chat and not self.chat.composer.draft and not problems
        if untouched and not (library.models or library.wanted or chat_list.all or chat_list.bin):
            self.show_models()
        try:
            await self.chat.session.begin(on_last_chat=on_last_chat)
        finally:
            self.context.model_changed.notify()

    async def finish(self) -> None:
        with contextlib.suppress(BonsaiError):
            await self.chat.session.finish()
        await self.context.tasks.cancel()
        self.context.subscriptions.close()

    def come_forward(self) -> Window:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        return self

    def open_with(self, files: Sequence[Path], prompt: str) -> None:
        files = [item for item in self._take(files) if isinstance(item, Path)]
        if files or prompt:
            self.show_chat()
            self.context.start(self.chat.session.open_with(files, prompt))

    def open_chat(self, chat_id: str) -> None:
        if other := self.find_elsewhere(chat_id):
            other.come_forward().show_chat()
            self.sidebar.mark(self.chat.session.chat_id)
        else:
            self.sidebar.search.clear()
            self.chat.drop_news()
            self.show_chat()
            self.chat.session.switch(chat_id)

    def step_chat(self, by: int) -> None:
        ids = [item.id for item in self.sidebar.chats.items if isinstance(item, Chat)]
        if ids := [chat_id for chat_id in ids if not self.find_elsewhere(chat_id)]:
            now = self.chat.session.chat_id
            self.open_chat(ids[(ids.index(now) + by) % len(ids) if now in ids else 0])

    def with_chat(self, command: Callable[[Chat], object]) -> None:
        """If one is on show."""
        if (conversation := self.chat.session.conversation) and self.chat.isVisible():
            command(conversation.chat)

    def begin_search(self) -> None:
        self._screens.setCurrentIndex(0)
        self._folded, self._peeking = False, True
        self._fit_sidebars()
        self.sidebar.search.setFocus()
        self.sidebar.search.selectAll()

    def flip_sidebar(self) -> None:
        if self._is_cramped():
            self._peeking = not self._peeking
        else:
            self._folded = not self._folded
        self._fit_sidebars()

    def show_chat(self) -> None:
        self._show_page(self.chat)
        self.chat.composer.editor.setFocus()

    def show_source(self, source: Source) -> None:
        if not self.source:
            from bonsai_desktop.ui.sources.panel import SourcePanel

            self.source = SourcePanel(self.context)
            self.source.closed.connect(self.close_source)
            self._side_by_side.addWidget(self.source)
        self.source.show()
        self._peeking = False
        self._fit_sidebars()
        self.source.show_source(source, self.chat.session.draft)

    def close_source(self) -> None:
        if self.source and not self.source.isHidden():
            self.source.hide()
            self.source.clear()
            self._fit_sidebars()
            self.chat.composer.editor.setFocus()

    def show_models(self) -> None:
        """With none yet, the one screen that recommends one."""
        if self._services.library.models:
            self.show_all_models()
            return
        if not self.first_run:
            from bonsai_desktop.ui.models.first_run import FirstRun

            self.first_run = FirstRun(
                self.context, self.show_all_models, lambda: self.show_all_models().choose_file()
            )
            self._screens.addWidget(self.first_run)
        self._screens.setCurrentWidget(self.first_run)

    def show_all_models(self) -> ModelsPage:
        from bonsai_desktop.ui.models.page import ModelsPage

        self.models = self.models or ModelsPage(self.context)
        self._show_page(self.models)
        return self.models

    def show_bin(self) -> None:
        from bonsai_desktop.ui.sidebar.bin_page import BinPage

        self.bin = self.bin or BinPage(self.context)
        self._show_page(self.bin)

    def show_settings(self, page: str = "") -> None:
        if not self.settings:
            from bonsai_desktop.ui.settings.general import GeneralPage
            from bonsai_desktop.ui.settings.screen import SettingsScreen

            self.settings = SettingsScreen(self.context, self._leave_settings)
            if self.global_key and (general := self.settings.findChild(GeneralPage)):
                general.offer_key(self.global_key)
            self._screens.addWidget(self.settings)
            self._fit_sidebars()
        if page:
            self.settings.show_page(page)
        self._screens.setCurrentWidget(self.settings)

    def tell(self, text: str, offers: Sequence[Offer]) -> None:
        notice = self.chat.notice

        def accept(action: Action) -> None:
            notice.hide()
            action()

        self.show_chat()
        notice.tell(text, [(label, functools.partial(accept, action)) for label, action in offers])

    def show_problem(self, problem: BonsaiError) -> None:
        if isinstance(problem, CancelledByPersonError):
            return
        pages = (
            self.settings.page if self.settings else None,
            self.models,
            self.bin,
            self.first_run,
        )
        if page := next((page for page in pages if page and page.isVisible()), None):
            page.warn(problem)
        else:
            self.chat.notice.warn(problem)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (event.matches(QKeySequence.StandardKey.Undo) and self.chat.notice.undo()):
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_sidebars()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow() and self._begun:
            # The person may be back from putting a model into the folder.
            self.context.start(self._services.library.refresh())
            self.chat.look_at_folders()
        elif event.type() is QEvent.Type.StyleChange and self.isVisible():
            self._fit_sidebars()
        super().changeEvent(event)

    def _connect(self) -> None:
        sidebar, chats = self.sidebar, self._services.chats
        sidebar.new_chat.clicked.connect(lambda: self.open_chat(NEW_CHAT))
        sidebar.settings.clicked.connect(lambda: self.show_settings())
        sidebar.models.clicked.connect(self.show_all_models)
        sidebar.bin.clicked.connect(self.show_bin)
        sidebar.list.chosen.connect(lambda chat: self.open_chat(chat.id))
        sidebar.list.menu_wanted.connect(self._offer_commands)
        sidebar.list.rename_wanted.connect(self.commands.rename)
        sidebar.list.delete_wanted.connect(self.commands.delete)
        sidebar.list.dropped.connect(self.commands.projects.move)
        sidebar.new_project.clicked.connect(lambda: self.commands.projects.create())
        self.chat.adding.connect(self.commands.projects.add)
        self.chat.composer.project_wanted.connect(self.commands.projects.take_folders)
        self.chat.top_bar.project.clicked.connect(
            lambda: self.open_chat(PROJECT + self.chat.session.draft.chat.project)
        )
        self.chat.escaped.connect(self.close_source)
        self.chat.session.switched.connect(self.close_source)
        self.context.listen(chats.projects.changed, self.show_chats)
        sidebar.search.results.chosen.connect(self._open_hit)
        sidebar.search.left.connect(self.show_chat)
        self.chat.session.switched.connect(self._show_place)
        self.context.listen(chats.listed, self.show_chats)
        self.context.listen(chats.unsaved, self.show_problem)

    def show_chats(self) -> None:
        chat_list = self._services.chats.chat_list
        self.sidebar.show_chats(chat_list.all, self.chat.session.chat_id)
        self.sidebar.bin.setVisible(bool(chat_list.bin) or self.sidebar.bin.isChecked())
        self._show_place()

    def _show_place(self) -> None:
        page, conversation = self._pages.currentWidget(), self.chat.session.conversation
        self.sidebar.models.setChecked(page is self.models)
        self.sidebar.bin.setChecked(page is self.bin)
        self.sidebar.mark(self.chat.session.chat_id if page is self.chat else NEW_CHAT)
        # The system may keep a record of window titles, and reads [*] in one as a mark.
        title = conversation.chat.title if conversation and not conversation.chat.temporary else ""
        self.setWindowTitle(" · ".join(filter(None, [title.replace("[*]", "[*][*]"), _("Bonsai")])))

    def _show_page(self, page: QWidget) -> None:
        if self._pages.indexOf(page) < 0:
            self._pages.addWidget(page)
        self._screens.setCurrentIndex(0)
        self._pages.setCurrentWidget(page)
        if page is not self.chat:
            self.close_source()
        self._peeking = False
        self._fit_sidebars()
        self._show_place()

    def _open_hit(self, hit: Hit) -> None:
        window, typed = self.find_elsewhere(hit.chat_id) or self, self.sidebar.search.text()

        async def go() -> None:
            await window.chat.session.open(hit.chat_id)
            await window.chat.land_on(hit, typed)

        window.come_forward().show_chat()
        window.context.start(go())

    def _offer_commands(self, chat: Chat | Project | list[Chat], at: QPoint) -> None:
        self.commands.fill(menu := popup_menu(self), chat)
        menu.popup(at)

    def _take(self, incoming: Sequence[Incoming]) -> list[Incoming]:
        """Adds the model files among them to the library, and returns the rest."""
        models = [i for i in incoming if isinstance(i, Path) and i.suffix.lower() == ".gguf"]
        if models:
            self.context.start(self.show_all_models().add_files(models))
        return [item for item in incoming if item not in models]

    def _attach(self, incoming: Sequence[Incoming]) -> None:
        attachments, page = self._take(incoming), self.chat.project_page
        if page and page.project and page.isVisible():
            self.commands.projects.add(
                page.project, [a for a in attachments if isinstance(a, Path)]
            )
            attachments = [a for a in attachments if not isinstance(a, Path)]
        if attachments:
            self.show_chat()
            self.chat.composer.attach(attachments)

    def _insert(self, text: str) -> None:
        self.show_chat()
        self.chat.composer.editor.insertPlainText(text)

    def _leave_settings(self) -> None:
        if self.first_run and not (self._services.library.models or self._services.chats.all):
            self.show_models()
        else:
            self.show_chat()

    def _is_cramped(self) -> bool:
        return self.width() < theme.px(ROOM_FOR_THREE if self._shows_source() else ROOM_FOR_BOTH)

    def _shows_source(self) -> bool:
        return bool(self.source and not self.source.isHidden())

    def _fit_sidebars(self) -> None:
        cramped = self._is_cramped()
        width = min(theme.px(SIDEBAR), max(theme.px(NARROW_SIDEBAR), self.width() // 4))
        if cramped and self._peeking and self._shows_source():
            self._peeking = self.width() < theme.px(ROOM_FOR_BOTH)
            self.close_source()
            return
        source_alone = self._shows_source() and self.width() < theme.px(ROOM_FOR_SOURCE)
        self._pages.setVisible(not ((cramped and self._peeking) or source_alone))
        self.sidebar.set_width(
            self.width() * self._peeking if cramped else width * (not self._folded)
        )
        if self.source:
            room = self.width() - self.sidebar.width()
            self.source.setFixedWidth(room if source_alone else round(room * SOURCE_SHARE))
        if self.settings:
            self.settings.set_side_width(0 if cramped else width)
