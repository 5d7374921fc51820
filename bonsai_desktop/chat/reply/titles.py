"""A chat's title: its first words, until the model has written a better one."""

import re
from collections.abc import Sequence

from bonsai_desktop.chat.records import Chat, Draft, Message, Role
from bonsai_desktop.chat.reply.requests import RequestBuilder, background_settings
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _, gettext_noop

TITLE_LENGTH = 80
MOST_WORDS = 10
LONGEST_ANSWER = 32
# After so many messages, a chat that has no title from the model keeps its first words.
LAST_CHANCE = 8
# It is translated: a small model answers in the language of the question, whatever that asks for.
QUESTION = gettext_noop(
    "Write a title of two to five words for this chat, in the language that I write in. "
    "Answer with the title alone."
)
_LABEL = re.compile(
    r"^[^:\uff1a]{0,30}(\b(title|titel|título|titre)\b|标题|عنوان)[^:\uff1a]{0,30}[:\uff1a]\W*",
    re.I,
)
_PREAMBLE = re.compile(r"^(here( is| are|.s)|sure|certainly|of course)\b|\btitles? for\b", re.I)
_JUNK = re.compile(r"[|{}<>]|^(the |this |my |a |new )?(chat|title|conversation)( title)?$", re.I)
_MARKS = "\"'`*#_ .:“”„«»「」。"


def tidied(text: str) -> str:
    words = " ".join(text.lstrip()[: TITLE_LENGTH * 8].split()).encode(errors="replace").decode()
    return words if len(words) <= TITLE_LENGTH else f"{words[: TITLE_LENGTH - 1].rstrip()}…"


def first_words(draft: Draft) -> str:
    return tidied(draft.text) or tidied(draft.attachments[0].name)


def title_in(answer: str) -> str:
    """Empty if the model wrote something else, as small ones do."""
    line = _LABEL.sub("", answer.strip()).partition("\n")[0].strip(_MARKS)
    is_title = len(line.split()) <= MOST_WORDS and re.search(r"\w", line)
    return tidied(line) if is_title and not (_PREAMBLE.search(line) or _JUNK.search(line)) else ""


async def ask_for_title(
    engine: Engine, requests: RequestBuilder, chat: Chat, branch: Sequence[Message], model: Model
) -> str:
    """As the chat's next message, so that the engine has only the question to read."""
    question = Message(0, None, Role.USER, _(QUESTION))
    request = await requests.request(
        chat, [*branch, question], model, background_settings(LONGEST_ANSWER)
    )
    return title_in(await engine.aside(request))
