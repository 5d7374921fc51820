"""A chat as it was found in an export, and how it becomes a sound tree."""

import base64
import hashlib
import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.reply.titles import TITLE_LENGTH
from bonsai_desktop.chat.store.merging import IncomingChat
from bonsai_desktop.chat.transfer import json_values
from bonsai_desktop.chat.transfer.outcome import Skip, Skipped
from bonsai_desktop.engine.events import Thinking
from bonsai_desktop.engine.protocol.think_tags import ThinkTags
from bonsai_desktop.system.i18n import _

MAX_MESSAGES = 50_000
LONGEST_TITLE = 500
_LONGEST_NAME = 255


@dataclass(frozen=True)
class File:
    """An attachment as an export holds it."""

    name: str
    # Blocking. None if the export does not hold it.
    read: Callable[[], bytes] | None
    size: int = 0
    small_print: bool = False
    page_range: tuple[int, ...] = ()


@dataclass(eq=False)
class Node:
    """A message's place in an export's tree."""

    key: str
    parent: str
    # None for what is not shown, such as a tool's step. Its children take its place.
    message: Message | None = None
    files: list[File] = field(default_factory=list)
    # Thinking that belongs to the reply after this node.
    thought: str = ""


@dataclass
class ImportedChat:
    chat: Chat
    nodes: list[Node] = field(default_factory=list)
    leaf: str = ""
    # Whether a message has the same key in every export.
    lasting_keys: bool = True
    skipped: Skipped = field(default_factory=Skipped)

    def add(
        self,
        key: str,
        parent: str,
        role: object,
        text: str,
        *,
        files: list[File] | None = None,
        thinking: str = "",
        created: object = None,
        model: object = None,
    ) -> Node:
        """Another app's message, of any role."""
        self.nodes.append(node := Node(key, parent, None, files or []))
        role = json_values.text(role).lower()
        if role == Role.ASSISTANT and not thinking:
            thinking, text = _parted(text)
        if role in ("system", "developer"):
            self.instruct(text)
        elif role not in (Role.USER, Role.ASSISTANT):
            if text or files:
                self.skipped[Skip.TOOL if role in ("tool", "function") else Skip.DAMAGED] += 1
        elif text.strip() or files or thinking:
            node.message = Message(0, None, Role(role), text, thinking=thinking)
            node.message.model, node.message.created = (
                json_values.text(model),
                json_values.moment(created),
            )
        return node

    def instruct(self, text: str) -> None:
        if text.strip():
            self.chat.answers.setdefault("instructions", text)


def foreign_chat(app: str, key: str, title: object, created: object, updated: object) -> Chat:
    """Its id is the same in every export, so that it comes only once."""
    name = " ".join(json_values.text(title)[:LONGEST_TITLE].split())
    began = json_values.moment(created)
    chat_id = hashlib.sha256(f"{app} {key}".encode()).hexdigest()[:32] if key else ""
    return Chat(chat_id, name, began, json_values.moment(updated), named=bool(name))


def inline_file(name: object, encoded: object) -> File:
    """From base64, bare or in a `data:` address. Any other address is never fetched."""
    data = encoded if isinstance(encoded, str) else ""
    if data.startswith("data:"):
        data = data.partition(";base64,")[2]
    elif data.startswith(("http:", "https:", "file:", "blob:", "/api/", "/cache/")):
        data = ""
    read = (lambda: base64.b64decode(data + "==")) if data else None
    return File(file_label(name), read, len(data) * 3 // 4)


def text_file(name: object, content: object) -> File:
    """A document of which the other app kept only the text."""
    data, label = json_values.text(content).encode(), file_label(name)
    label += ".txt" * label.lower().endswith((".pdf", ".doc", ".docx", ".xlsx", ".pptx"))
    return File(label, (lambda: data) if data else None, len(data))


def file_label(name: object) -> str:
    return json_values.text(name).replace("\\", "/").rpartition("/")[2][-_LONGEST_NAME:] or _(
        "Attachment"
    )


def arranged(found: ImportedChat) -> tuple[IncomingChat, dict[int, list[File]]]:
    """Also each message's files, by the message's id."""
    arrival, files = IncomingChat(found.chat), {}
    # The message that stands for each node.
    places: dict[Node | None, int | None] = {None: None}
    # Thinking that has found no reply yet.
    pending: dict[Node | None, list[str]] = {}
    for node, parent in _parents_first(found.nodes):
        thoughts = pending.pop(parent, [])
        thoughts.append(node.thought)
        if message := node.message:
            message.id, message.parent_id = len(arrival.messages) + 1, places[parent]
            if message.role is Role.ASSISTANT:
                message.thinking = json_values.joined([*thoughts, message.thinking])
            arrival.messages.append(message)
            if found.lasting_keys:
                arrival.origins[message.id] = node.key
            if node.files:
                files[message.id] = node.files
        else:
            pending[node] = thoughts
        places[node] = message.id if message else places[parent]
        if found.leaf and node.key == found.leaf:
            arrival.leaf_id = places[node]
    if doubles := sum(node not in places for node in found.nodes):
        found.skipped[Skip.DAMAGED] += doubles
    if arrival.messages:
        _complete(found.chat, arrival.messages, found.nodes[0].key)
        arrival.leaf_id = arrival.leaf_id or len(arrival.messages)
    return arrival, files


def _parents_first(nodes: list[Node]) -> Iterator[tuple[Node, Node | None]]:
    """Each node and its parent, oldest first. One whose parent is missing, or that is part of a
    cycle, follows the node before it in the file.
    """
    by_key = {node.key: node for node in reversed(nodes)}
    nodes = [node for node in nodes if by_key[node.key] is node]
    children = defaultdict(list)
    for index, node in enumerate(nodes):
        children[node.parent].append((node.message.created if node.message else 0.0, index))
    placed: set[Node] = set()

    def grow(
        tops: list[tuple[float, int]], stem: Node | None
    ) -> Iterator[tuple[Node, Node | None]]:
        waiting = sorted((*top, stem) for top in tops)
        while waiting:
            _created, index, parent = heapq.heappop(waiting)
            if (node := nodes[index]) not in placed:
                placed.add(node)
                yield node, parent
                for child in children.pop(node.key, ()):
                    heapq.heappush(waiting, (*child, node))

    yield from grow(children.pop("", []), None)
    for index, node in enumerate(nodes):
        if node not in placed:
            top, climbed = node, set()
            while top.parent in by_key and top not in climbed:
                climbed.add(top)
                top = by_key[top.parent]
            # Versions of one message have lost the same parent; a cycle is cut at one place.
            tops = children[top.parent]
            tops = [t for t in tops if nodes[t[1]] is top] if top in climbed else tops
            yield from grow(tops, nodes[index - 1] if index else None)


def _complete(chat: Chat, messages: list[Message], first_key: str) -> None:
    first = messages[0]
    if not chat.id:
        marks = f"{first_key} {chat.created} {first.created} {chat.title} {first.text}"
        chat.id = hashlib.sha256(marks.encode()).hexdigest()[:32]
    times = [message.created for message in messages if message.created]
    chat.created = chat.created or min(times, default=chat.updated or time.time())
    chat.updated = chat.updated or max([chat.created, *times])
    words = " ".join(first.text[: TITLE_LENGTH * 8].split())
    chat.title = chat.title or words[:TITLE_LENGTH] or _("Imported chat")


def _parted(text: str) -> tuple[str, str]:
    tags = ThinkTags()
    events = [*tags.feed(text), *tags.end()]
    thinking = "".join(event.text for event in events if isinstance(event, Thinking))
    answer = "".join(event.text for event in events if not isinstance(event, Thinking))
    return (thinking.strip(), answer.lstrip()) if answer != text else ("", text)
