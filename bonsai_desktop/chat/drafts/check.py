"""Finds out before sending what the model could not take."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.chat.records import Draft, Message
from bonsai_desktop.chat.reply.budget import Budget, context_for
from bonsai_desktop.chat.sources.delivery import Delivery
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.planning.knobs import SPECS
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.settings import Settings

# Characters.
MESSAGE_ENDS = 300


@dataclass(frozen=True)
class Obstacle:
    """Why a draft cannot be sent as it is, and what would help."""

    text: str
    needs_vision: bool = False


@dataclass(frozen=True)
class LongDocuments:
    """Those of a draft that would be searched, and the other ways to send them."""

    documents: list[Attachment]
    read_all: bool
    # To read all of them; 0 if that is not known.
    seconds: float
    # Of the longest, the pages that would go whole.
    fitting_pages: tuple[int, ...]
    # Whether the model could hold them in a larger context.
    can_enlarge: bool


class DraftChecker:
    def __init__(self, settings: Settings, engine: Engine, budget: Budget) -> None:
        self._settings = settings
        self._engine = engine
        self._budget = budget
        self.delivery = Delivery(budget)

    def obstacle(self, model: Model, draft: Draft, *, first: bool) -> Obstacle | None:
        """By estimate, until `measure` has had the engine count."""
        if not model.sees and any(map(_needs_vision, draft.attachments)):
            return _cannot_see(model, draft)
        pictures = Draft("", tuple(a for a in draft.attachments if not a.is_document))
        if self._budget.context(model) and not self.delivery.fits(model, pictures, first=first):
            return Obstacle(_("The chat cannot hold so many pictures at once. Send fewer."))
        return None

    def long_documents(self, model: Model, draft: Draft, *, first: bool) -> LongDocuments | None:
        """The longest first."""
        delivery, budget = self.delivery, self._budget
        unasked = tuple(replace(a, read_all=False) for a in draft.attachments)
        decided = delivery.decide(model, Draft(draft.text, unasked), first=first).attachments
        long = [a for a, way in zip(draft.attachments, decided, strict=True) if way.searched]
        if not long:
            return None
        long.sort(key=lambda a: -delivery.size(model, [a]))
        size, room = delivery.size(model, long), delivery.room(model, first=first)
        # A little is left for the question, which may not be typed yet.
        spare = int(room * 0.95) - budget.message(model, Draft(draft.text, decided))
        start = long[0].chosen_pages.start
        last = max(start, budget.pages_that_fit(model, long[0], spare, start))
        fixed = model.server or os.environ.get(SPECS["context"][1])
        could_fit = size > room and context_for(size, first=first) <= model.header.geometry.context
        seconds, read_all = delivery.seconds_to_read(model, size), all(a.read_all for a in long)
        return LongDocuments(long, read_all, seconds, (start, last), could_fit and not fixed)

    async def measure(self, model: Model, draft: Draft) -> None:
        await self._budget.plan_context(model)
        if documents := [a for a in draft.attachments if a.is_document]:
            await self._budget.plan_speed(model)
            await asyncio.gather(*(self._budget.measure(model, a) for a in documents))

    async def as_sent(
        self, model: Model, draft: Draft, files: Attachments, *, first: bool, temporary: bool
    ) -> Draft:
        """A text that is too long by itself becomes a document, and its two ends the message."""
        is_known = self._budget.context(model)
        if is_known and not self.delivery.fits(model, Draft(draft.text), first=first):
            text = await files.add_text(draft.text, _("Long message") + ".txt", temporary)
            ends = f"{draft.text[:MESSAGE_ENDS]} […] {draft.text[-MESSAGE_ENDS:]}"
            attached = (*draft.attachments, replace(text, read_all=True))
            draft = replace(draft, text=ends, attachments=attached)
        return self.delivery.decide(model, draft, first=first)

    async def enlarge(self, model: Model, draft: Draft) -> None:
        """Restarts the model with a context that holds the draft."""
        whole = tuple(replace(a, searched=False) for a in draft.attachments)
        needed = context_for(self._budget.message(model, Draft(draft.text, whole)), first=False)
        # With room for a few questions after it, before it would be summarised.
        wanted = min(model.header.geometry.context, context_for(needed, first=True))
        for context in (wanted, min(wanted, needed)):
            knobs = replace(self._engine.knobs(model), context=context)
            if (await self._engine.preview(model, knobs)).plan.fits:
                panel = self._settings.values.knobs.get(model.name, {})
                await self._engine.apply(model, panel | {"context": str(context)})
                return
        raise BonsaiError(
            _("This computer has too little free RAM for a chat that large."),
            _("Choose fewer pages, or a smaller model."),
            remedy=Remedy.MEMORY_SETTINGS,
        )


def caveats(model: Model, history: Sequence[Message], draft: Draft) -> list[str]:
    """What the person should know, though it does not stand in the way."""
    if model.server:
        return [_("What you send here goes to {host}.").format(host=host_of(model.server))]
    if model.sees:
        return []
    earlier, said = [a for message in history for a in message.attachments], []
    if any(not a.is_document for a in earlier):
        said.append(_("{model} cannot see the pictures in this chat.").format(model=model.title))
    if any(a.scans for a in (*earlier, *draft.attachments)):
        said.append(_("{model} cannot read scanned pages.").format(model=model.title))
    return said


def _cannot_see(model: Model, draft: Draft) -> Obstacle:
    text = _("{model} cannot see pictures.").format(model=model.title)
    if scan := next((a for a in draft.attachments if _is_scan(a)), None):
        text += " " + _("{name} is a scan, which is made of them.").format(name=scan.name)
    return Obstacle(text, needs_vision=True)


def _needs_vision(attachment: Attachment) -> bool:
    if not attachment.is_document or (attachment.with_figures and attachment.chosen_figures):
        return True
    return _is_scan(attachment)


def _is_scan(attachment: Attachment) -> bool:
    return attachment.is_document and set(attachment.scans).issuperset(attachment.chosen_pages)
