"""Draws what stands in a draft's way, and how full the chat is."""

import functools
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from bonsai_desktop.chat.drafts.check import Obstacle, caveats
from bonsai_desktop.chat.records import Message
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.attachments.viewers import show_document
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Label
from bonsai_desktop.ui.composer.composer import Composer

PAUSE_MS = 250


class DraftCheck(QObject):
    """Draws what stands in a draft's way, and how full the chat is."""

    def __init__(self, context: Context, composer: Composer) -> None:
        super().__init__(composer)
        # What the person should know, though it does not stand in the way.
        self.caveat = Label(kind="quiet", wrap=True)
        self._context = context
        self._composer = composer
        self._budget = context.services.chats.budget
        self._checker = context.services.drafts.checker
        self._history: list[Message] = []
        self._temporary = False
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(lambda: context.start(self.measure()))
        composer.editor.textChanged.connect(self._pause.start)
        composer.strip.changed.connect(self.look)
        composer.submitted.connect(self.look)
        context.listen(context.model_changed, self.look)
        context.listen(context.services.engine.changed, self._pause.start)

    def follow(self, history: list[Message], *, temporary: bool) -> None:
        """`history` is what the draft comes after."""
        self._history, self._temporary = history, temporary
        self.look()

    def look(self) -> None:
        """At once by estimate, and in a moment by the engine's count."""
        self._show()
        self._pause.start()

    async def measure(self) -> None:
        if model := self._composer.chat_draft.model():
            await self._checker.measure(model, self._composer.draft)
        self._show()

    def _show(self) -> None:
        composer, budget = self._composer, self._budget
        model, obstacle = composer.chat_draft.model(), composer.chat_draft.obstacle()
        draft = composer.draft
        said = [_("This chat is temporary: it is gone when you quit Bonsai.")] * self._temporary
        self.caveat.show_text(
            " ".join(said + (caveats(model, self._history, draft) if model else []))
        )
        if obstacle:
            composer.set_obstacle(obstacle.text, self._offers(obstacle))
        else:
            composer.set_obstacle("", [])
        used, context = 0, budget.context(model) if model else 0
        if model and context:
            composer.strip.show_shares(lambda a: budget.attachment(model, a) / context)
            used += budget.used_if_fitted(model, self._history) if self._history or draft else 0
            used += budget.message(model, draft) if draft else 0
        composer.show_fullness(used, context)

    def _offers(self, obstacle: Obstacle) -> list[Offer]:
        context, offers = self._context, list[Offer]()
        if obstacle.needs_vision and (seeing := context.services.library.best_that_sees()):
            label = _("Use {model}").format(model=seeing.title)
            offers.append((label, functools.partial(context.choose, seeing)))
        elif obstacle.needs_vision:
            offers.append((_("Get one that can"), context.show_models))
        if obstacle.too_long:
            choose = functools.partial(
                self._choose_pages, obstacle.too_long, obstacle.fitting_pages
            )
            offers.append((_("Choose pages"), choose))
        if obstacle.can_enlarge:
            offers.append((_("Make the chat larger"), self._enlarge))
        return offers

    def _choose_pages(self, document: Attachment, pages: tuple[int, ...]) -> None:
        change = functools.partial(self._composer.chat_draft.change, document)
        part = replace(document, page_range=pages)
        show_document(self._composer.strip, self._context, part, change)

    def _enlarge(self) -> None:
        if model := self._composer.chat_draft.model():
            self._context.start(self._checker.enlarge(model, self._composer.draft))
