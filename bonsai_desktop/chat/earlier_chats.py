"""The tool by which the model searches earlier chats. It is offered only when the person asks."""

import datetime

from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.chat.store.words import places
from bonsai_desktop.documents.index.terms import filler_words
from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.tool import Arguments, Outcome, Surroundings, Tool, strings

MOST_CHATS, MOST_WORDS = 4, 6
# Characters of each message.
_BEFORE, _LENGTH = 150, 600


class SearchChats(Tool):
    name = "search_chats"
    description = "Search the user's earlier chats."
    parameters = strings(words="One to three words that would stand in them")
    repeatable = True

    def __init__(self, chat_list: ChatList) -> None:
        self._chat_list = chat_list

    def doing(self, arguments: Arguments) -> str:
        return _("Searching your earlier chats…")

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        words = [w for w in arguments["words"].split() if w.lower() not in filler_words()]
        hits: dict[str, Hit] = {}
        # A model seldom guesses all the words.
        for typed in (" ".join(words), *words[:MOST_WORDS]):
            for hit in await self._chat_list.search(typed):
                if hit.chat_id != chat.chat_id and len(hits) < MOST_CHATS:
                    hits.setdefault(hit.chat_id, hit)
        found = [await self._exchange_at(hit, words) for hit in hits.values()]
        text = "\n\n".join(filter(None, found)) or "No earlier chat has these words."
        return Outcome(text, _("Searched your earlier chats"))

    async def _exchange_at(self, hit: Hit, words: list[str]) -> str:
        """The question and the answer, of which one was found."""
        conversation = await self._chat_list.database.run(queries.load_conversation, hit.chat_id)
        if not conversation:
            return ""
        branch, found = conversation.branch(), conversation.find(hit.message_id)
        if found and found not in branch:
            branch = conversation.path_to(found.id)
        first = branch.index(found) // 2 * 2 if found else 0
        day = datetime.date.fromtimestamp(conversation.chat.updated)
        lines = (f"{m.role}: {_around(m.text, words)}" for m in branch[first : first + 2])
        return "\n".join([f'Chat "{hit.title}", {day}:', *lines])


def _around(text: str, words: list[str]) -> str:
    at = next((spans[0][0] for word in words if (spans := places(text, word))), 0)
    return text[max(0, at - _BEFORE) :][:_LENGTH]
