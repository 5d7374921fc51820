"""Quick ask: a chat page in a small window, over whatever program the person is in."""

import contextlib
import time
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QCursor,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QMenu

from bonsai_desktop.chat.records import TEMPORARY
from bonsai_desktop.chat.store.queries import NEW_CHAT, OTHER_WINDOW
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.app.chat_window import ChatWindow
from bonsai_desktop.ui.app.drops import Drops
from bonsai_desktop.ui.app.main_window import Window
from bonsai_desktop.ui.capture import offer
from bonsai_desktop.ui.chat.page import ChatPage
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.display import display_system
from bonsai_desktop.ui.common.flow import Flow
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.widgets import Action, Button, add_item, column, fill, frame, row
from bonsai_desktop.ui.composer.incoming import Pasted, attachments_in
from bonsai_desktop.ui.transcript.scroller import SIDE

OWN_DRAFT = f"{OTHER_WINDOW}quick"
WIDTH, HEIGHT = 640, 480
CONTINUE_KEY, CLIPBOARD_KEY = "Ctrl+J", "Ctrl+Shift+B"


class QuickWindow(ChatWindow):
    """Made at its first use, and then only hidden."""

    shown = Signal()

    def __init__(self, services: Services, main_window: Callable[[], Window]) -> None:
        super().__init__(None, Qt.WindowType.WindowStaysOnTopHint)
        self._services, self._main_window = services, main_window
        self._wants_focus = False
        self._usual_size = QSize()
        self._buttons = Flow()
        self.context = Context(
            services,
            Tasks(self.show_problem),
            lambda page: self.continue_in_main(lambda window: window.show_settings(page)),
            lambda: self.continue_in_main(Window.show_models),
            lambda: self.chat.composer.editor.setFocus(),
        )
        self.context.show_source = lambda source: self.continue_in_main(
            lambda window: window.show_source(source)
        )
        self.setCentralWidget(frame("page", inside := column(spacing=0)))
        self.chat = ChatPage(self.context, OWN_DRAFT)
        composer, session = self.chat.composer, self.chat.session
        session.remembers = False
        self._menu = QMenu(self)
        self._add(_("New chat"), lambda: session.switch(NEW_CHAT), "Ctrl+N")
        self._add(_("New temporary chat"), lambda: session.switch(TEMPORARY), "Ctrl+Shift+N")
        self._add(_("Attach…"), composer.choose_files, "Ctrl+O")
        commands = (
            (_("Use the clipboard"), self.use_clipboard, CLIPBOARD_KEY),
            (*offer.screen_offer(self.context, composer), offer.KEY),
            (_("Continue in Bonsai"), self.continue_in_main, CONTINUE_KEY),
        )
        buttons = []
        for label, action, key in commands:
            self._add(label, action, key)
            buttons.append(button := Button(label, action, "quiet"))
            button.setToolTip(QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText))
        self._add(_("Close window"), self.close, "Ctrl+W")
        self._buttons.set_parts(buttons)
        fill(inside, self.chat, row(self._buttons, margins=(SIDE, 0, SIDE, 8)))
        inside.setStretch(0, 1)
        self._drops = Drops(self, composer.attach, composer.editor.insertPlainText)
        more = self.chat.top_bar.more
        more.clicked.connect(lambda: drop_menu(self._menu, more, at_end=True))
        self.chat.escaped.connect(self.close)
        composer.project_wanted.connect(
            lambda folders: self.continue_in_main(
                lambda window: window.commands.projects.take_folders(folders)
            )
        )
        self.setWindowTitle(_("Quick ask"))
        self.setMinimumSize(400, 320)
        session.switch(NEW_CHAT)

    def come_forward(self) -> None:
        if not self.isVisible():
            self._move_to_pointer()
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        self.chat.composer.editor.setFocus()
        if display_system() == "xcb":
            self._wants_focus = True
            self.windowHandle().installEventFilter(self)
            self._insist_on_focus()
        self.shown.emit()

    def use_clipboard(self) -> None:
        """Nothing else here looks at it."""
        data = QGuiApplication.clipboard().mimeData()
        incoming = attachments_in(data) if data else []
        if not incoming and data and data.text().strip():
            name = _("Pasted text {time}").format(time=time.strftime("%H.%M.%S"))
            incoming = [Pasted(data.text(), f"{name}.txt")]
        if incoming:
            self.chat.drop_news()
            self.chat.composer.attach(incoming)
        else:
            self.chat.notice.tell(_("The clipboard has no text or picture. Copy something first."))

    def continue_in_main(self, then: Callable[[Window], object] = lambda window: None) -> None:
        self.context.start(self._hand_over(then))

    def let_go(self) -> None:
        """Its chat is in another window now."""
        self.chat.session.switch(NEW_CHAT)
        self.close()

    async def take_in_unsent(self) -> None:
        """For a start with this window alone. What it held at quitting is in the usual new chat."""
        await (usual := self._services.drafts.get(NEW_CHAT)).load()
        self.chat.session.draft.absorb(usual)

    async def finish(self) -> None:
        with contextlib.suppress(BonsaiError):
            await self.chat.session.finish()
        await self.context.tasks.cancel()
        self.context.subscriptions.close()
        self.hide()
        self.deleteLater()

    def show_problem(self, problem: BonsaiError) -> None:
        self.chat.notice.warn(problem)

    def event(self, event: QEvent) -> bool:
        # The page would stop the reply. Here it goes on out of sight.
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self._is_busy():
            event.accept()
            if event.type() is QEvent.Type.KeyPress:
                self.close()
            return True
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._buttons.fit(self.width() - 2 * SIDE)
        elif event.type() is QEvent.Type.WindowActivate and self._services.looked.is_set():
            # As a main window does. This is also how a new page hears that there is no model.
            self.context.start(self._services.library.refresh())
        return super().event(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        """What is unsent or unanswered waits here. An answered chat is in the list of chats."""
        draft = self.chat.session.draft
        if not (draft.is_new or draft.content or draft.is_sending or self._is_busy()):
            self.chat.session.switch(NEW_CHAT)
        self.chat.drop_news()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Expose:
            self._insist_on_focus()
        return False

    async def _hand_over(self, then: Callable[[Window], object]) -> None:
        if self.chat.session.draft.is_sending:
            await self.chat.session.save_draft()
        draft, window = self.chat.session.draft, self._main_window().come_forward()
        if not draft.is_new:
            window.open_chat(draft.id)
        elif draft.content or draft.refusals:
            window.open_chat(TEMPORARY if draft.temporary else NEW_CHAT)
            there, model = window.chat.session.draft, draft.model()
            window.chat.session.set_answers(there.chat.answers | draft.chat.answers)
            there.absorb(draft)
            if model:
                there.choose(model)
                window.context.model_changed.notify()
        self.close()
        then(window)

    def _insist_on_focus(self) -> None:
        """On X11, where that can be asked only for a window that is on the screen."""
        if self._wants_focus and self.windowHandle().isExposed():
            from bonsai_desktop.system.desktop import xcb

            self._wants_focus = False
            xcb.activate(self.winId())

    def _is_busy(self) -> bool:
        return self.chat.session.chat_id in self._services.chats.busy

    def _add(self, label: str, action: Action, key: str) -> None:
        item = add_item(self._menu, label, action)
        item.setShortcut(QKeySequence(key))
        self.addAction(item)

    def _move_to_pointer(self) -> None:
        """To the screen that the person works on, a little above its middle."""
        room = (QGuiApplication.screenAt(QCursor.pos()) or self.screen()).availableGeometry()
        # The person's own size holds until the text's is changed.
        if (usual := QSize(theme.px(WIDTH), theme.px(HEIGHT))) != self._usual_size:
            self._usual_size = usual
            self.resize(usual)
        self.resize(self.size().boundedTo(room.size() - QSize(32, 64)))
        spare = room.size() - self.size()
        self.move(room.topLeft() + QPoint(spare.width() // 2, spare.height() // 3))
