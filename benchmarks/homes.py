"""Home folders to start the app on."""

import contextlib
import json
import sqlite3
import time

from benchmarks.servers import CONTEXT, INSTRUCTIONS
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.schema import migrate
from bonsai_desktop.system.home import Home
from tests.tools import cache

HOUR = 3_600


def make_home(root, *, model=cache.CHAT, longest=8, chats=(), knobs=None, **settings):
    """`model` is a sample's name, or a path. `chats` are (id, texts); the last one is opened."""
    home, chats = Home.at(root), list(chats)
    home.create()
    file = cache.models() / model
    (home.models / file.name).symlink_to(file)
    if model == cache.VISION:
        (home.models / cache.PROJECTOR).symlink_to(cache.models() / cache.PROJECTOR)
    answers = {"temperature": "0", "instructions": INSTRUCTIONS, "max_tokens": str(longest)}
    knobs = {file.stem: {"context": str(CONTEXT)} | (knobs or {})}
    settings |= {"answers": answers | {"think": "off"}, "knobs": knobs}
    home.settings.write_text(json.dumps(settings))
    with contextlib.closing(sqlite3.connect(home.store)) as db, db:
        migrate(db, home.store)
        for number, (chat_id, texts) in enumerate(chats):
            when = time.time() - (len(chats) - number) * HOUR
            roles = (Role.USER, Role.ASSISTANT)
            messages = [Message(0, None, roles[n % 2], text) for n, text in enumerate(texts)]
            chat = Chat(chat_id, texts[0][:40], when, when, named=True)
            queries.append(db, chat, messages, None)
    return home
