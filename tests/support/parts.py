"""A reply that has every kind of part."""

from bonsai_desktop.chat.parts import Source, Sources, ToolResult
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.store import queries
from bonsai_desktop.engine.events import Text, Thinking, ToolCall

PARTS = [
    Thinking("I need a sum."),
    Text("Let me add."),
    ToolCall("call1", "calculate", '{"code": "40 + 22"}'),
    ToolResult("call1", "sixtytwo <b>62</b>"),
    Thinking("That is it."),
    Text("It is **62**."),
    Sources((Source("Receipt", "page 1", "Tiramisu 22"),)),
]


async def store_reply_with_parts(chats):
    reply = Message(0, None, Role.ASSISTANT, model="m", created=2)
    for part in PARTS:
        reply.add(part)
    messages = [Message(0, None, Role.USER, "Add it up", created=1), reply]
    await chats.database.run(queries.append, Chat("parts", "Sums", 1, 2), messages, None)
    await chats.reload()
    return await chats.conversation("parts")
