"""The main window: sidebar and chat, or settings; and the target of every drop."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QKeySequence,
    QResizeEvent,
    QShortcut,
)
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.jobs import CancelledByPersonError
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.chat.page import ChatPage
from bonsai_desktop.ui.composer.incoming import Incoming, attachments_in, brings_attachments
from bonsai_desktop.ui.context import Context
from bonsai_desktop.ui.first_run import FirstRun
from bonsai_desktop.ui.models.page import ModelsPage
from bonsai_desktop.ui.settings.screen import SettingsScreen
from bonsai_desktop.ui.sidebar import Sidebar
from bonsai_desktop.ui.widgets import Label, frame, row

SIDEBAR, NARROW_SIDEBAR = 256, 188


class Window(QMainWindow):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.context = Context(
            services, Tasks(self.show_problem), self.show_settings, self.show_models, self.show_chat
        )
        self.sidebar = Sidebar()
        self.chat = ChatPage(self.context)
        self.settings: SettingsScreen | None = None
        self._services = services
        self._begun = False
        self._screens = QStackedWidget()
        self.models: ModelsPage | None = None
        self.first_run: FirstRun | None = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.chat)
        self._screens.addWidget(frame("page", row(self.sidebar, self._pages, spacing=0)))
        self.setCentralWidget(self._screens)
        self._drop_hint = Label(_("Drop to attach"), "drop")
        self._drop_hint.setParent(self)
        self._drop_hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._drop_hint.hide()
        self.setAcceptDrops(True)
        self.setWindowTitle(_("Bonsai"))
        self.setMinimumSize(640, 480)
        self.resize(self.screen().availableSize().boundedTo(QSize(1200, 780)))
        self._connect()
        self.chat.setFocus()

    async def begin(self, problems: Sequence[BonsaiError], *, on_last_chat: bool) -> None:
        """Call once the services are open."""
        for problem in problems:
            self.show_problem(problem)
        self._begun = True
        library = self._services.library
        untouched = on_last_chat and not self.chat.composer.draft and not problems
        if untouched and not (library.models or library.wanted or self._services.chats.all):
            self.show_models()
        await self.chat.session.begin(on_last_chat=on_last_chat)

    async def finish(self) -> None:
        with contextlib.suppress(BonsaiError):
            await self.chat.session.save_draft()
        await self.context.tasks.cancel()

    def open_with(self, files: Sequence[Path], prompt: str) -> None:
        files = [item for item in self._take(files) if isinstance(item, Path)]
        if files or prompt:
            self.show_chat()
            self.context.start(self.chat.session.open_with(files, prompt))

    def open_chat(self, chat_id: str) -> None:
        self.show_chat()
        self.context.start(self.chat.session.open(chat_id))

    def show_chat(self) -> None:
        self._show_page(self.chat)
        self.sidebar.mark(self.chat.session.chat_id)
        self.chat.setFocus()

    def show_models(self) -> None:
        """With none yet, the one screen that recommends one."""
        if self._services.library.models:
            self.show_all_models()
            return
        if not self.first_run:
            self.first_run = FirstRun(self.context, self.show_all_models, self._add_model_file)
            self._screens.addWidget(self.first_run)
        self._screens.setCurrentWidget(self.first_run)

    def show_all_models(self) -> ModelsPage:
        if not self.models:
            self.models = ModelsPage(self.context)
            self._pages.addWidget(self.models)
        self._show_page(self.models)
        self.sidebar.mark(NEW_CHAT)
        return self.models

    def _add_model_file(self) -> None:
        self.show_all_models().choose_file()

    def _show_page(self, page: QWidget) -> None:
        self._screens.setCurrentIndex(0)
        self._pages.setCurrentWidget(page)
        self.sidebar.models.setChecked(page is self.models)

    def _take(self, incoming: Sequence[Incoming]) -> list[Incoming]:
        """Adds the model files among them to the library, and returns the rest."""
        models = [i for i in incoming if isinstance(i, Path) and i.suffix.lower() == ".gguf"]
        if models:
            self.context.start(self.show_all_models().add_files(models))
        return [item for item in incoming if item not in models]

    def show_settings(self, page: str = "") -> None:
        if not self.settings:
            self.settings = SettingsScreen(self.context, self._leave_settings)
            self._screens.addWidget(self.settings)
            self._fit_sidebars()
        if page:
            self.settings.show_page(page)
        self._screens.setCurrentWidget(self.settings)

    def _leave_settings(self) -> None:
        if self.first_run and not self._services.library.models:
            self.show_models()
        else:
            self.show_chat()

    def show_problem(self, problem: BonsaiError) -> None:
        if isinstance(problem, CancelledByPersonError):
            return
        pages = (self.settings.page if self.settings else None, self.models, self.first_run)
        if page := next((page for page in pages if page and page.isVisible()), None):
            page.warn(problem)
        else:
            self.chat.notice.warn(problem)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        if brings_attachments(data):
            self._drop_hint.setGeometry(self.rect().adjusted(12, 12, -12, -12))
            self._drop_hint.show()
            self._drop_hint.raise_()
        if brings_attachments(data) or data.hasText():
            _accept_as_copy(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._drop_hint.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drop_hint.hide()
        incoming = attachments_in(event.mimeData())
        if attachments := self._take(incoming):
            self.show_chat()
            self.chat.composer.attach(attachments)
        elif not incoming:
            self.show_chat()
            self.chat.composer.editor.insertPlainText(event.mimeData().text())
        _accept_as_copy(event)
        self.activateWindow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_sidebars()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow() and self._begun:
            # The person may be back from putting a model into the folder.
            self.context.start(self._services.library.refresh())
        super().changeEvent(event)

    def _connect(self) -> None:
        self.sidebar.new_chat.clicked.connect(lambda: self.open_chat(NEW_CHAT))
        self.sidebar.settings.clicked.connect(lambda: self.show_settings())
        self.sidebar.models.clicked.connect(self.show_all_models)
        self.sidebar.chosen.connect(self.open_chat)
        self.chat.session.switched.connect(self._show_chats)
        self._services.chats.listed.listen(self._show_chats)
        self._services.chats.unsaved.listen(self.show_problem)
        QShortcut(QKeySequence.StandardKey.New, self).activated.connect(self.sidebar.new_chat.click)
        QShortcut(QKeySequence.StandardKey.Open, self).activated.connect(
            self.chat.composer.choose_files
        )
        QShortcut(QKeySequence("Ctrl+,"), self).activated.connect(self.show_settings)
        QShortcut(QKeySequence("Ctrl+Q"), self).activated.connect(self.close)

    def _show_chats(self) -> None:
        self.sidebar.show_chats(
            self._services.chats.all,
            NEW_CHAT if self.sidebar.models.isChecked() else self.chat.session.chat_id,
        )

    def _fit_sidebars(self) -> None:
        width = min(theme.px(SIDEBAR), max(NARROW_SIDEBAR, self.width() // 4))
        self.sidebar.setFixedWidth(width)
        if self.settings:
            self.settings.side.setFixedWidth(width)


def _accept_as_copy(event: QDropEvent) -> None:
    """Accepting a move would let the file manager delete the person's file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()
