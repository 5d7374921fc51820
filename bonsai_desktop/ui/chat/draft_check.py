"""Says before sending what the model could not take, and how full the chat is."""

import asyncio
import functools
import os
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from bonsai_desktop.chat.records import Draft, Message
from bonsai_desktop.chat.reply.budget import context_for, room_for_message
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.planning.knobs import SPECS
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.units import pages
from bonsai_desktop.ui.attachments.viewers import show_document
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Button, Label
from bonsai_desktop.ui.composer.composer import Composer

PAUSE_MS = 250


class DraftCheck(QObject):
    """Draws what stands in a draft's way, and how full the chat is."""

    def __init__(self, context: Context, composer: Composer) -> None:
        super().__init__(composer)
        # What the person should know, though it does not stand in the way.
        self.caveat = Label(kind="quiet", wrap=True)
        # To the model that last answered in this chat, where another is in use now.
        self.way_back = Button("", self._go_back, "link")
        self.way_back.hide()
        self._context = context
        self._composer = composer
        self._budget = context.services.chats.budget
        self._history: list[Message] = []
        self._temporary = False
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(lambda: context.start(self.measure()))
        composer.editor.textChanged.connect(self._pause.start)
        composer.strip.changed.connect(self.look)
        context.services.library.changed.listen(self.look)
        context.services.engine.changed.listen(self._pause.start)

    def follow(self, history: list[Message], *, temporary: bool) -> None:
        """`history` is what the draft comes after."""
        self._history, self._temporary = history, temporary
        self.look()

    def look(self) -> None:
        """At once by estimate, and in a moment by the engine's count."""
        self._show()
        self._pause.start()

    async def measure(self) -> None:
        if model := self._context.model():
            await self._budget.plan_context(model)
            documents = [a for a in self._composer.strip.attachments if a.is_document]
            await asyncio.gather(*(self._budget.measure(model, a) for a in documents))
        self._show()

    def _show(self) -> None:
        model, composer = self._context.model(), self._composer
        draft = composer.draft
        self.caveat.show_text(" ".join(self._caveats(model, draft)))
        if earlier := self._earlier_model():
            self.way_back.set_label(_("Use {model} again").format(model=earlier.title))
        self.way_back.setVisible(bool(earlier))
        context = self._budget.context(model) if model else 0
        if not model:
            composer.set_obstacle("", [])
        elif not model.sees and any(map(_needs_eyes, draft.attachments)):
            self._say_blind(model, draft)
        elif context and self._budget.message(model, draft) > self._room(context):
            self._say_too_long(model, draft, context)
        else:
            composer.set_obstacle("", [])
        used = 0
        if model and context:
            composer.strip.show_shares(lambda a: self._budget.attachment(model, a) / context)
            if self._history or draft:
                used = self._budget.used(model, self._history) + self._budget.message(
                    model, draft
                ) * bool(draft)
        composer.show_fullness(used, context)

    def _earlier_model(self) -> Model | None:
        last = next((message.model for message in reversed(self._history) if message.model), "")
        others = (m for m in self._context.services.library.models if m != self._context.model())
        return next((model for model in others if model.name == last and not model.problem), None)

    def _go_back(self) -> None:
        if earlier := self._earlier_model():
            self._context.use(earlier)

    def _room(self, context: int) -> int:
        return room_for_message(context, first=not self._history)

    def _caveats(self, model: Model | None, draft: Draft) -> list[str]:
        said = [_("This chat is temporary: it is gone when you quit Bonsai.")] * self._temporary
        if model and model.server:
            said.append(_("What you send here goes to {host}.").format(host=host_of(model.server)))
        elif model and not model.sees:
            earlier = [a for message in self._history for a in message.attachments]
            if any(not a.is_document for a in earlier):
                said.append(
                    _("{model} cannot see the pictures in this chat.").format(model=model.title)
                )
            if any(a.scans for a in (*earlier, *draft.attachments)):
                said.append(_("{model} cannot read scanned pages.").format(model=model.title))
        return said

    def _say_blind(self, model: Model, draft: Draft) -> None:
        library = self._context.services.library
        text = _("{model} cannot see pictures.").format(model=model.title)
        if scan := next((a for a in draft.attachments if a.is_document and _needs_eyes(a)), None):
            text += " " + _("{name} is a scan, which is made of them.").format(name=scan.name)
        offer: Offer = (_("Get one that can"), self._context.show_models)
        if seeing := library.best_that_sees():
            label = _("Use {model}").format(model=seeing.title)
            offer = (label, lambda: self._context.start(library.choose(seeing)))
        self._composer.set_obstacle(text, [offer])

    def _say_too_long(self, model: Model, draft: Draft, context: int) -> None:
        budget, strip = self._budget, self._composer.strip
        size, offers = budget.message(model, draft), list[Offer]()
        text = _("This message is too long for the chat, which has room for about {pages}.")
        count = pages(self._room(context))
        text = text.format(
            pages=ngettext("{count} page", "{count} pages", count).format(count=count)
        )
        documents = [a for a in draft.attachments if a.is_document]
        if longest := max(documents, key=lambda a: budget.attachment(model, a), default=None):
            # A little is left for the question, which may not be typed yet.
            spare = self._room(context) * 0.95 - size + budget.attachment(model, longest)
            first = longest.chosen_pages.start
            last = budget.pages_that_fit(model, longest, int(spare), first)
            if last >= first:
                text = ngettext(
                    "{name} is too long for the chat. Page {first} alone would fit.",
                    "{name} is too long for the chat. Pages {first} to {last} would fit.",
                    last - first + 1,
                ).format(name=longest.name, first=first, last=last)
            if len(longest.chosen_pages) > 1:
                part = replace(longest, page_range=(first, max(first, last)))
                change = functools.partial(strip.change, longest)
                offers.append(
                    (_("Choose pages"), lambda: show_document(strip, self._context, part, change))
                )
        needed = context_for(size, first=not self._history)
        fixed = model.server or os.environ.get(SPECS["context"][1])
        if not fixed and needed <= model.header.geometry.context:
            offers.append(
                (_("Make the chat larger"), lambda: self._context.start(self._enlarge(model)))
            )
        if not offers:
            text += " " + _("Send it in parts, or choose a model that holds more.")
        self._composer.set_obstacle(text, offers)

    async def _enlarge(self, model: Model) -> None:
        engine, values = self._context.services.engine, self._context.services.settings.values
        needed = context_for(self._budget.message(model, self._composer.draft), first=False)
        # With room for a few questions after it, before it would be summarised.
        wanted = min(model.header.geometry.context, context_for(needed, first=True))
        hardware = engine.launcher.hardware_unloaded or await engine.survey.known()
        for context in (wanted, min(wanted, needed)):
            knobs = replace(engine.launcher.knobs(model), context=context)
            if (await engine.launcher.preview(model, knobs, hardware)).plan.fits:
                await engine.apply(
                    model, values.knobs.get(model.name, {}) | {"context": str(context)}
                )
                return
        raise BonsaiError(
            _("This computer has too little free memory for a chat that large."),
            _("Choose fewer pages, or a smaller model."),
            remedy=Remedy.MEMORY_SETTINGS,
        )


def _needs_eyes(attachment: Attachment) -> bool:
    return not attachment.is_document or set(attachment.scans).issuperset(attachment.chosen_pages)
