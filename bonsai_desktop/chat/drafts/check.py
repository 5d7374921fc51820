"""Finds out before sending what the model could not take."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.chat.records import Draft, Message
from bonsai_desktop.chat.reply.budget import Budget, context_for, room_for_message
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.planning.knobs import SPECS
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.units import pages


@dataclass(frozen=True)
class Obstacle:
    """Why a draft cannot be sent as it is, and what would help."""

    text: str
    needs_vision: bool = False
    # A document of which fewer pages could be sent, and those pages.
    too_long: Attachment | None = None
    fitting_pages: tuple[int, ...] = ()
    # Whether the model could hold it in a larger context.
    can_enlarge: bool = False


class DraftChecker:
    def __init__(self, settings: Settings, engine: Engine, budget: Budget) -> None:
        self._settings = settings
        self._engine = engine
        self._budget = budget

    def obstacle(self, model: Model, draft: Draft, *, first: bool) -> Obstacle | None:
        """By estimate, until `measure` has had the engine count."""
        if not model.sees and any(map(_needs_vision, draft.attachments)):
            return _cannot_see(model, draft)
        context = self._budget.context(model)
        if context and self._budget.message(model, draft) > room_for_message(context, first=first):
            return self._too_long(model, draft, first=first)
        return None

    async def measure(self, model: Model, draft: Draft) -> None:
        await self._budget.plan_context(model)
        documents = [a for a in draft.attachments if a.is_document]
        await asyncio.gather(*(self._budget.measure(model, a) for a in documents))

    async def enlarge(self, model: Model, draft: Draft) -> None:
        """Restarts the model with a context that holds the draft."""
        needed = context_for(self._budget.message(model, draft), first=False)
        # With room for a few questions after it, before it would be summarised.
        wanted = min(model.header.geometry.context, context_for(needed, first=True))
        for context in (wanted, min(wanted, needed)):
            knobs = replace(self._engine.knobs(model), context=context)
            if (await self._engine.preview(model, knobs)).plan.fits:
                panel = self._settings.values.knobs.get(model.name, {})
                await self._engine.apply(model, panel | {"context": str(context)})
                return
        raise BonsaiError(
            _("This computer has too little free memory for a chat that large."),
            _("Choose fewer pages, or a smaller model."),
            remedy=Remedy.MEMORY_SETTINGS,
        )

    def _too_long(self, model: Model, draft: Draft, *, first: bool) -> Obstacle:
        budget = self._budget
        size = budget.message(model, draft)
        room = room_for_message(budget.context(model), first=first)
        fixed = model.server or os.environ.get(SPECS["context"][1])
        can_enlarge = not fixed and context_for(size, first=first) <= model.header.geometry.context
        text = _("This message is too long for the chat, which has room for about {pages}.")
        count = ngettext("{count} page", "{count} pages", pages(room)).format(count=pages(room))
        text = text.format(pages=count)
        documents = [a for a in draft.attachments if a.is_document]
        if longest := max(documents, key=lambda a: budget.attachment(model, a), default=None):
            # A little is left for the question, which may not be typed yet.
            spare = room * 0.95 - size + budget.attachment(model, longest)
            start = longest.chosen_pages.start
            last = budget.pages_that_fit(model, longest, int(spare), start)
            if last >= start:
                text = ngettext(
                    "{name} is too long for the chat. Page {first} alone would fit.",
                    "{name} is too long for the chat. Pages {first} to {last} would fit.",
                    last - start + 1,
                ).format(name=longest.name, first=start, last=last)
            if len(longest.chosen_pages) > 1:
                return Obstacle(text, False, longest, (start, max(start, last)), can_enlarge)
        if not can_enlarge:
            text += " " + _("Send it in parts, or choose a model that holds more.")
        return Obstacle(text, can_enlarge=can_enlarge)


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
