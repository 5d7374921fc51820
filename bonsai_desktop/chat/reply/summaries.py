"""Makes room in a full chat, by having the model summarise its oldest turns."""

import math
from collections.abc import Awaitable, Callable, Sequence

from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.reply.budget import OPENING, Budget, room_for_message, summary_length
from bonsai_desktop.chat.reply.prompt import document_text, split_at_summary
from bonsai_desktop.chat.reply.requests import RequestBuilder, background_settings
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.protocol.stream import ContextFullError
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _, gettext_noop

QUESTION = gettext_noop(
    "Summarise our whole chat so far in at most {words} words, as notes from which you could "
    "carry on with it. Keep names, numbers, decisions, my wishes and open questions. "
    "Use the language that I write in."
)
SMALLEST_STEP = 32
# A summary that says nothing.
FORGOTTEN = " "


class Summariser:
    def __init__(self, requests: RequestBuilder, budget: Budget, files: Attachments) -> None:
        self._requests = requests
        self._budget = budget
        self._files = files

    def oldest_turns(
        self, model: Model, branch: Sequence[Message], *, all_of_them: bool
    ) -> list[Message]:
        """Those to summarise for the reply that ends the branch. Its question always stays."""
        live, context = split_at_summary(branch)[1], self._budget.context(model)
        starts = [at for at, message in enumerate(live) if message.role is Role.USER]
        cut = starts.pop() if starts else 0
        spare = room_for_message(context, first=False) - self._size(model, live[cut:])
        spare = 0 if all_of_them else min(spare // 2, context // 4)
        while len(starts) > 1 and (spare := spare - self._size(model, live[starts[-1] : cut])) > 0:
            cut = starts.pop()
        return list(live[:cut])

    async def summarise(
        self,
        chat: Chat,
        model: Model,
        summary: str,
        turns: Sequence[Message],
        keep: Callable[[Message, str], Awaitable[None]],
    ) -> None:
        """Goes on from `summary`, in as many steps as it takes, and hands each to `keep`."""
        context, left = self._budget.context(model), list(turns)
        step = context - 2 * summary_length(context) - 3 * OPENING
        while left:
            if self._size(model, left[:1]) > step:
                left[:1] = await self._in_parts(left[0], step)
            count, size = 1, self._size(model, left[:1])
            while (
                count < len(left)
                and (size := size + self._budget.message(model, left[count])) <= step
            ):
                count += 1
            try:
                summary = await self._ask(chat, model, summary, left[:count])
            except ContextFullError:
                if (step := step // 2) < SMALLEST_STEP:
                    raise
                continue
            last, left = left[count - 1], left[count:]
            if last.id:
                await keep(last, summary)

    def _size(self, model: Model, messages: Sequence[Message]) -> int:
        return sum(self._budget.message(model, message) for message in messages)

    async def _in_parts(self, message: Message, step: int) -> list[Message]:
        """As text alone. The last part stands for the message, and has its id."""
        documents = [
            await document_text(a, self._files)
            for a in message.attachments
            if a.is_document and not a.searched
        ]
        text = "\n\n".join([*documents, message.text])
        length = max(
            1,
            math.ceil(
                len(text) / math.ceil((1 + estimate(text)) / (0.8 * max(step, SMALLEST_STEP)))
            ),
        )
        parts = [
            Message(0, None, message.role, text[at : at + length])
            for at in range(0, len(text) or 1, length)
        ]
        parts[-1].id = message.id
        return parts

    async def _ask(self, chat: Chat, model: Model, summary: str, turns: Sequence[Message]) -> str:
        longest = summary_length(self._budget.context(model))
        before = Message(0, None, Role.USER, summary=summary)
        question = Message(0, None, Role.USER, _(QUESTION).format(words=longest // 2))
        request = await self._requests.request(
            chat, [before, *turns, question], model, background_settings(longest)
        )
        written, _done = await self._requests.answer(request)
        # Where the model has nothing to say, the last words are better than none.
        return written or f"{summary} … {turns[-1].text}"[-2 * longest :]


class Forgetter(Summariser):
    """Drops the oldest turns, so that a script's answer never waits for a summary."""

    async def summarise(
        self,
        chat: Chat,
        model: Model,
        summary: str,
        turns: Sequence[Message],
        keep: Callable[[Message, str], Awaitable[None]],
    ) -> None:
        await keep(turns[-1], FORGOTTEN)
