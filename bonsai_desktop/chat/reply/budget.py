"""How much of the model's context a chat, a message or an attachment takes."""

import contextlib
from collections.abc import Sequence

from bonsai_desktop.chat.citations import quoted
from bonsai_desktop.chat.parts import words_in
from bonsai_desktop.chat.records import Draft, Message
from bonsai_desktop.chat.reply.history import ways_to_give
from bonsai_desktop.chat.reply.prompt import document_text, sends_thoughts, split_at_summary
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import PIXELS, Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError

# The instructions, and what the template puts round each message and document.
OPENING, FRAME = 48, 6
LONGEST_SUMMARY = 1_000
ROOM_FOR_REPLY = 4_096
# The Bonsai models take a token for each 32 by 32 pixels. Others mostly take a fixed number.
PIXELS_PER_TOKEN, USUAL_PICTURE = 32 * 32, 256
ENLARGED_PARTS = 4
REMEMBERED_COUNTS = 256
CONTEXT_STEP = 1_024


def summary_length(context: int) -> int:
    return min(LONGEST_SUMMARY, context // 8)


def room(context: int) -> int:
    """For the prompt."""
    return context - min(ROOM_FOR_REPLY, context // 4)


def room_for_message(context: int, *, first: bool) -> int:
    """Once all before it is summarised."""
    return room(context) - OPENING - (0 if first else summary_length(context))


def context_for(message: int, *, first: bool) -> int:
    """The smallest round context with room for a message of that many tokens."""
    context = -(-message // CONTEXT_STEP) * CONTEXT_STEP
    while room_for_message(context, first=first) < message:
        context += CONTEXT_STEP
    return context


class Budget:
    """Counts tokens against a model's context."""

    def __init__(self, engine: Engine, files: Attachments) -> None:
        self._engine = engine
        self._files = files
        self._contexts: dict[str, int] = {}
        self._speeds: dict[str, float] = {}
        # By model, file and range of pages: how the engine's count compares with the estimate.
        self._ratios: dict[tuple[str, str, tuple[int, ...]], float] = {}

    def context(self, model: Model) -> int:
        """As it is or last was; 0 before the model has been loaded or its server has said."""
        if loaded := self._engine.context_of(model):
            self._contexts[model.name] = loaded
        return self._contexts.get(model.name, 0)

    async def plan_context(self, model: Model) -> None:
        """Finds out what the context will be, for a model that is not loaded yet."""
        if not (model.server or self.context(model)):
            with contextlib.suppress(BonsaiError):
                attempt = await self._engine.preview(model, self._engine.knobs(model))
                self._contexts.setdefault(model.name, attempt.plan.context)

    def reading_speed(self, model: Model) -> float:
        """Tokens a second; 0 for a server, and until `plan_speed` has found out."""
        return self._speeds.get(model.name, 0.0)

    async def plan_speed(self, model: Model) -> None:
        if not model.server:
            with contextlib.suppress(BonsaiError):
                self._speeds[model.name] = await self._engine.reading_speed(model)

    def learn_context(self, model: Model, context: int) -> None:
        self._contexts[model.name] = context

    def used(self, model: Model, branch: Sequence[Message]) -> int:
        """By the engine's count up to the last reply that has one, and estimated after it."""
        summary, live = split_at_summary(branch)
        total, enough = 0, 2 * self.context(model)
        with_thoughts = sends_thoughts(live, model, self.context(model))
        total += passage_tokens(live[-1]) if live else 0
        for message in reversed(live):
            total += estimate(message.thinking) if with_thoughts else 0
            if message.tokens and message.model == model.name:
                return total + max(
                    0, message.tokens - estimate(message.thinking) - passage_tokens(message)
                )
            if (total := total + self.message(model, message)) > enough > 0:
                break
        return total + OPENING + estimate(summary)

    def used_if_fitted(self, model: Model, branch: Sequence[Message]) -> int:
        """With no more of it summarised than has to be, as far as an estimate can say."""
        most, used = room(self.context(model)), 0
        for way in ways_to_give(branch):
            if (used := self.used(model, way) - (passage_tokens(way[-1]) if way else 0)) <= most:
                break
        return used

    def message(self, model: Model, message: Message | Draft) -> int:
        attached = sum(self.attachment(model, a) for a in message.attachments)
        steps = message.steps if isinstance(message, Message) else ()
        return FRAME + estimate(message.text) + attached + sum(map(estimate, words_in(steps)))

    def attachment(self, model: Model, attachment: Attachment) -> int:
        if attachment.searched:
            return 4 * FRAME + estimate(attachment.name)
        if attachment.is_document:
            chosen = attachment.chosen_pages
            return 3 * FRAME + sum(
                self.pages(model, attachment)[chosen.start - 1 : chosen.stop - 1]
            )
        parts = 1 + ENLARGED_PARTS * (
            attachment.small_print and attachment.width * attachment.height > PIXELS
        )
        return parts * _picture(model, attachment.width * attachment.height)

    def pages(self, model: Model, document: Attachment) -> list[int]:
        whole = self._ratios.get((model.name, document.sha256, ()), 1.0)
        ratio = self._ratios.get((model.name, document.sha256, document.page_range), whole)
        pages = [round(tokens * ratio) for tokens in document.page_tokens]
        for number in (*document.scans, *(document.figures if document.with_figures else ())):
            pages[number - 1] += _picture(model, PIXELS)
        return pages

    async def measure(self, model: Model, document: Attachment) -> None:
        """Has the engine count the chosen pages, if it is loaded and they might fit."""
        key, chosen = (model.name, document.sha256, document.page_range), document.chosen_pages
        guess = sum(document.page_tokens[chosen.start - 1 : chosen.stop - 1])
        if key not in self._ratios and 0 < guess < 4 * self._engine.context_of(model):
            text = await document_text(document, self._files)
            if count := await self._engine.count_tokens(model, text):
                if len(self._ratios) >= REMEMBERED_COUNTS:
                    del self._ratios[next(iter(self._ratios))]
                self._ratios[key] = count / guess

    def pages_that_fit(self, model: Model, document: Attachment, tokens: int, first: int) -> int:
        """The last page that does, counting from `first`; one less than that if none does."""
        tokens -= 3 * FRAME
        for number, page in enumerate(self.pages(model, document)[first - 1 :], first):
            if (tokens := tokens - page) < 0:
                return number - 1
        return len(document.page_tokens)


def passage_tokens(message: Message) -> int:
    """They are in the context only until the next question."""
    return estimate(quoted(message.citable)) if message.steps else 0


def _picture(model: Model, pixels: int) -> int:
    if not model.sees:
        return 3 * FRAME
    by_area = model.header.architecture.startswith("qwen")
    return FRAME + (min(pixels, PIXELS) // PIXELS_PER_TOKEN if by_area else USUAL_PICTURE)
