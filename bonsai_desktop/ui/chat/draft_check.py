"""Draws what stands in a draft's way, and how full the chat is."""

import functools
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from bonsai_desktop.chat.drafts.check import LongDocuments, Obstacle, caveats
from bonsai_desktop.chat.records import Message
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.units import duration_text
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
        context.listen(context.services.chats.scans.changed, self._show)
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
        draft, scans = composer.chat_draft.delivered(), self._context.services.chats.scans
        said = [_("This chat is temporary: it is gone when you quit Bonsai.")] * self._temporary
        if scans.left:
            line = _("Reading scanned pages, so that they can be searched: {done} of {count}.")
            said.append(line.format(done=scans.done, count=scans.done + scans.left))
        self.caveat.show_text(
            " ".join(said + (caveats(model, self._history, draft) if model else []))
        )
        if obstacle:
            composer.set_obstacle(obstacle.text, self._offers(obstacle))
        else:
            composer.set_obstacle("", [])
        long = None if obstacle else composer.chat_draft.long_documents()
        composer.say_of_long_documents(*(self._describe(long) if long else ("", [])))
        used, context = 0, budget.context(model) if model else 0
        if model and context:
            ways = dict(zip(composer.draft.attachments, draft.attachments, strict=True))
            composer.strip.show_shares(
                lambda a: (
                    0
                    if ways.get(a, a).searched
                    else budget.attachment(model, replace(a, searched=False)) / context
                )
            )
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
        return offers

    def _describe(self, long: LongDocuments) -> tuple[str, list[Offer]]:
        count, longest = len(long.documents), long.documents[0]
        time = duration_text(long.seconds) if long.seconds else ""
        flip = functools.partial(self._read_all, long.documents, not long.read_all)
        if long.read_all:
            text = _("All of it will be read, in {time}.") if time else _("All of it will be read.")
            larger: list[Offer] = [(_("Make the chat larger"), self._enlarge)] * long.can_enlarge
            return text.format(time=time), [(_("Search it instead"), flip), *larger]
        text = _("These files are long, so Bonsai will search them for each question.")
        if count == 1:
            text = _("{name} is long, so Bonsai will search it for each question.")
            text = text.format(name=longest.name)
        model, toolbox = self._context.model(), self._context.services.chats.toolbox
        if model and toolbox.calculates(model) and all(each.rows for each in long.documents):
            text = _("The model gets the headings and a few rows, and calculates from all of them.")
        label = (
            _("Read all of it ({time})").format(time=time)
            if time
            else pgettext("button", "Read all of it")
        )
        offers: list[Offer] = [(label, flip)]
        if len(longest.page_tokens) > 1 and count == 1:
            choose = functools.partial(self._choose_pages, longest, long.fitting_pages)
            offers.append((_("Choose pages"), choose))
        return text, offers

    def _read_all(self, documents: list[Attachment], on: bool) -> None:
        for document in documents:
            self._composer.chat_draft.change(document, replace(document, read_all=on))

    def _choose_pages(self, document: Attachment, pages: tuple[int, ...]) -> None:
        change = functools.partial(self._composer.chat_draft.change, document)
        part = replace(document, page_range=pages)
        show_document(self._composer.strip, self._context, part, change)

    def _enlarge(self) -> None:
        if model := self._composer.chat_draft.model():
            self._context.start(self._checker.enlarge(model, self._composer.draft))
