"""Puts the chat page together, and keeps it in step with the services."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QShortcut
from PySide6.QtWidgets import QApplication, QFrame, QSizePolicy, QStackedWidget

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.network import host_of
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.chat.desk import ChatDesk
from bonsai_desktop.ui.chat.engine_notices import EngineNotices
from bonsai_desktop.ui.chat.mends import Mends
from bonsai_desktop.ui.chat.own_answers import OwnAnswers
from bonsai_desktop.ui.chat.session import Session
from bonsai_desktop.ui.chat.top_bar import TopBar
from bonsai_desktop.ui.chat.welcome import Welcome
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.composer.tray import Tray
from bonsai_desktop.ui.context import Context
from bonsai_desktop.ui.notice import Notice, Offer
from bonsai_desktop.ui.pictures import PictureLoader
from bonsai_desktop.ui.transcript.scroller import SIDE
from bonsai_desktop.ui.transcript.view import Transcript
from bonsai_desktop.ui.widgets import Label, centred, column


class ChatPage(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._services = services = context.services
        self._warmed: Model | None = None
        pictures = PictureLoader(services.chats.attachments, context.tasks)
        self.top_bar = TopBar(context)
        self.composer = Composer(Tray(services.chats.attachments, pictures, context.tasks))
        self.session = Session(context, self.composer)
        mends = Mends(context, self.top_bar.show_models)
        self.transcript = Transcript(ChatDesk(context, self.session, mends, pictures))
        self.engine_notices = EngineNotices(context, mends)
        self.notice = Notice()
        self.caveat = Label(kind="quiet", wrap=True)
        self._welcome = Welcome(self._suggest)
        self._middle = QStackedWidget()
        self._middle.addWidget(self.transcript)
        self._middle.addWidget(self._welcome)
        # It takes what the composer leaves, however little.
        self._middle.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        foot = column(self.caveat, self.notice, self.engine_notices.layout, self.composer)
        layout = column(self.top_bar, self._middle, spacing=0)
        layout.addLayout(centred(foot, theme.px(theme.COLUMN), (SIDE, 4, SIDE, 16)))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.composer)
        self._connect()
        own_answers = OwnAnswers(context, self.session, self.composer.think)
        self.top_bar.chat_settings.clicked.connect(own_answers.edit)

    def _connect(self) -> None:
        services = self._services
        self.session.switched.connect(self._show_branch)
        self.session.sent.connect(self.transcript.follow)
        self.session.sent.connect(self.notice.hide)
        self.composer.stop.clicked.connect(self._stop)
        self.composer.tray.changed.connect(self._check_sight)
        self.composer.editor.textChanged.connect(self._keep_engine_awake)
        self.transcript.typed.connect(self._type)
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(self._stop)
        services.chats.reshaped.listen(self._on_reshaped)
        services.chats.reply_changed.listen(self._on_reply_changed)
        services.engine.changed.listen(self.transcript.refresh)
        services.library.changed.listen(self._on_models)

    def _show_branch(self) -> None:
        conversation = self.session.conversation
        self._middle.setCurrentWidget(self.transcript if conversation else self._welcome)
        self.transcript.show_messages(conversation.branch() if conversation else [])
        self._show_activity()
        self._check_sight()

    def _suggest(self, text: str) -> None:
        self.composer.editor.insertPlainText(text)
        self.composer.setFocus()

    def _show_activity(self) -> None:
        conversation, messages = self.session.conversation, self.transcript.messages
        self.composer.set_busy(bool(conversation and self._services.chats.is_busy(conversation)))
        self.engine_notices.set_last_message(messages[-1] if messages else None)

    def _on_reshaped(self, conversation: Conversation) -> None:
        if conversation is self.session.conversation:
            self._show_branch()

    def _on_reply_changed(self, conversation: Conversation, reply: Message) -> None:
        if conversation is self.session.conversation:
            self.transcript.refresh(reply)
            self._show_activity()

    def _on_models(self) -> None:
        self._check_sight()
        model, before = self._context.model(), self._warmed
        self._warmed = model
        if model and model != before:
            self._services.engine.warm(model)

    def _keep_engine_awake(self) -> None:
        if self._warmed and not self.composer.editor.document().isEmpty():
            self._services.engine.keep_awake(self._warmed)

    def _check_sight(self) -> None:
        model, library = self._context.model(), self._services.library
        note = ""
        if model and not model.sees and any(m.attachments for m in self.transcript.messages):
            note = _("{model} cannot see the pictures in this chat.").format(model=model.title)
        elif model and model.server:
            note = _("What you send here goes to {host}.").format(host=host_of(model.server))
        self.caveat.show_text(note)
        if not self.composer.tray.attachments or not model or model.sees:
            self.composer.set_obstacle("", [])
            return
        text = _("{model} cannot see pictures.").format(model=model.title)
        offers: list[Offer] = []
        if seeing := library.best_that_sees():
            label = _("Use {model}").format(model=seeing.title)
            offers.append((label, lambda: self._context.start(library.choose(seeing))))
        else:
            offers.append((_("Get one that can"), self._context.show_models))
        self.composer.set_obstacle(text, offers)

    def _stop(self) -> None:
        if conversation := self.session.conversation:
            self._services.chats.stop(conversation)

    def _type(self, event: QKeyEvent) -> None:
        self.composer.setFocus()
        key = QKeyEvent(QEvent.Type.KeyPress, event.key(), event.modifiers(), event.text())
        QApplication.sendEvent(self.composer.editor, key)
