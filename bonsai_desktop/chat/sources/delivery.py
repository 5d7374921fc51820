"""Decides which documents of a message go whole, and which are searched."""

from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.records import Draft
from bonsai_desktop.chat.reply.budget import Budget, room_for_message
from bonsai_desktop.chat.sources.question import is_about_the_whole
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.index.passages import PASSAGE_TOKENS
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.units import TOKENS_PER_PAGE

# What takes longer than this to read is searched, unless that would spare little.
SOON_SECONDS = 45
ALWAYS_WHOLE = 5 * TOKENS_PER_PAGE
# Short notes beside a long document go whole, if together they are no longer than this.
SHORT_NOTES = 2 * TOKENS_PER_PAGE
# For a server that has not named its own.
USUAL_CONTEXT = 32_768
FEWEST_PASSAGES, MOST_PASSAGES = 5, 12
# A fast computer gets as many passages as it reads in this time.
PASSAGE_SECONDS = 3
# Reading in parts also takes the time to write notes on each.
NOTES_FACTOR = 1.5


class Delivery:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def room(self, model: Model, *, first: bool) -> int:
        return room_for_message(self._budget.context(model) or USUAL_CONTEXT, first=first)

    def passages(self, model: Model) -> int:
        """How many go with a question."""
        speed = self._budget.reading_speed(model)
        quick = MOST_PASSAGES if model.server else int(speed * PASSAGE_SECONDS / PASSAGE_TOKENS)
        return max(FEWEST_PASSAGES, min(MOST_PASSAGES, quick))

    def seconds_to_read(self, model: Model, tokens: int) -> float:
        """0 if that is not known."""
        speed, fits = self._budget.reading_speed(model), tokens <= self.room(model, first=False)
        return tokens / speed * (1 if fits else NOTES_FACTOR) if speed else 0.0

    def size(self, model: Model, documents: Sequence[Attachment]) -> int:
        """In tokens, if they went whole."""
        return sum(self._budget.attachment(model, replace(a, searched=False)) for a in documents)

    def fits(self, model: Model, draft: Draft, *, first: bool) -> bool:
        return self._budget.message(model, draft) <= self.room(model, first=first)

    def decide(self, model: Model, draft: Draft, *, first: bool) -> Draft:
        """With `searched` set on each document that is not to go whole."""
        documents = [a for a in draft.attachments if a.is_document]
        if not documents:
            return draft
        whole = _searching(draft, [])
        # What the person chose goes whole if it can. So does a scan, which has no words to find.
        free = [a for a in documents if not (a.read_all or a.page_range or _is_mostly_scans(a))]
        if self.fits(model, whole, first=first):
            speed = self._budget.reading_speed(model)
            is_soon = not speed or self.size(model, free) <= max(ALWAYS_WHOLE, speed * SOON_SECONDS)
            if is_soon or (draft.text.strip() and is_about_the_whole(draft.text)):
                return whole
        spare = self.room(model, first=first) - FEWEST_PASSAGES * PASSAGE_TOKENS
        for candidates in (free, documents):
            short = [a for a in candidates if len(a.chosen_pages) == 1]
            kept = short if self.size(model, short) <= SHORT_NOTES else []
            way = _searching(draft, [a for a in candidates if a not in kept])
            if self._budget.message(model, way) <= spare:
                return way
        return _searching(draft, documents)


def _searching(draft: Draft, searched: Sequence[Attachment]) -> Draft:
    marked = (replace(a, searched=a in searched) for a in draft.attachments)
    return replace(draft, attachments=tuple(marked))


def _is_mostly_scans(document: Attachment) -> bool:
    return 2 * len(document.scans) > len(document.page_tokens)
