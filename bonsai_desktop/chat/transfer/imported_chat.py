"""A chat as it was found in an export, and how it becomes a sound tree."""

import base64
import hashlib
import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from bonsai_desktop.chat.parts import BREAK, Part
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.reply.titles import TITLE_LENGTH
from bonsai_desktop.chat.store.merging import IncomingChat
from bonsai_desktop.chat.transfer import json_values
from bonsai_desktop.chat.transfer.outcome import Skip, Skipped
from bonsai_desktop.engine.events import Text, Thinking
from bonsai_desktop.engine.protocol.think_tags import ThinkTags
from bonsai_desktop.system.i18n import _

MAX_MESSAGES = 50_000
LONGEST_TITLE = 500
_LONGEST_NAME = 255
_NOT_TEXT = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".pptx", ".odt", ".ods", ".rtf", ".epub")


@dataclass(frozen=True)
class File:
    """An attachment as an export holds it."""

    name: str
    # Blocking. None if the export does not hold it.
    read: Callable[[], bytes] | None
    size: int = 0
    small_print: bool = False
    page_range: tuple[int, ...] = ()
    with_figures: bool = False
    searched: bool = False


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
    # See `IncomingChat.earlier_texts`.
    earlier_text: str | None = None


@dataclass
class ImportedChat:
    """Whatever may hold a message's words is read through `text`, `items`, `fields` and `lines`,
    which count what they cannot take.
    """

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
        parts: Sequence[Part] = (),
        earlier_text: str | None = None,
    ) -> Node:
        """Another app's message, of any role. `parts` follow its thinking and its text."""
        self.nodes.append(node := Node(key, parent, None, files or [], earlier_text=earlier_text))
        role = json_values.text(role).lower()
        if role == Role.ASSISTANT and not thinking:
            thinking, text = _parted(text)
        parts = [
            part
            for part in (Thinking(thinking), Text(text), *parts)
            if not isinstance(part, Text | Thinking) or part.text.strip()
        ]
        said = [part for part in parts if isinstance(part, Text)]
        is_system = role in ("system", "developer")
        if role not in (Role.USER, Role.ASSISTANT) and not is_system:
            if parts or files:
                self.skipped[Skip.TOOL if role in ("tool", "function") else Skip.DAMAGED] += 1
            return node
        if role != Role.ASSISTANT:
            if len(said) < len(parts) or (is_system and files):
                self.skipped[Skip.UNKNOWN_CONTENT] += 1
            parts = said
        if is_system:
            self.instruct(json_values.joined([part.text for part in said]))
        elif parts or files:
            node.message = _written(Role(role), parts)
            node.message.model = json_values.text(model)
            node.message.created = json_values.moment(created)
        return node

    def instruct(self, text: str) -> None:
        """A chat has one set of instructions: the first."""
        if text.strip() and self.chat.answers.setdefault("instructions", text) != text:
            self.skipped[Skip.HIDDEN] += 1

    def text(self, value: object) -> str:
        self._expect(value, str)
        return json_values.text(value)

    def items(self, value: object) -> list[object]:
        self._expect(value, list)
        return json_values.items(value)

    def fields(self, value: object, known: Collection[str] | None = None) -> json_values.Fields:
        """Any field but the `known` ones is counted if it has words, so that a format which
        moves its text into a new field is noticed.
        """
        self._expect(value, dict)
        found = json_values.fields(value)
        for name in found.keys() - known if known is not None else ():
            if json_values.holds_words(found[name], name):
                self.skipped[Skip.UNKNOWN_CONTENT] += 1
        return found

    def lines(self, value: object, *names: str) -> str:
        """Those fields of each item of a list, as paragraphs."""
        entries = (self.fields(entry, names) for entry in self.items(value))
        return json_values.joined([self.text(entry.get(n)) for entry in entries for n in names])

    def _expect(self, value: object, kind: type) -> None:
        if not isinstance(value, kind) and value not in (None, "", [], {}):
            self.skipped[Skip.UNKNOWN_CONTENT] += 1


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
    label += ".txt" * label.lower().endswith(_NOT_TEXT)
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
                own = len(message.thinking)
                message.thinking = json_values.joined([*thoughts, message.thinking])
                # So that what was thought before comes first.
                shift = len(message.thinking) - own
                message.steps = tuple(
                    step._replace(thinking_end=step.thinking_end + shift) for step in message.steps
                )
            elif any(thoughts):
                found.skipped[Skip.UNKNOWN_CONTENT] += 1
            if node.earlier_text is not None:
                arrival.earlier_texts[message.id] = node.earlier_text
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
    if unanswered := sum(map(any, pending.values())):
        found.skipped[Skip.UNKNOWN_CONTENT] += unanswered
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


def _written(role: Role, parts: Sequence[Part]) -> Message:
    """Each part is a paragraph or more, where a model's stream would go on in the same word."""
    message, last = Message(0, None, role), None
    for part in parts:
        if isinstance(part, Thinking):
            part = Thinking(BREAK * bool(message.thinking) + part.text)
        elif isinstance(part, Text) and message.text and isinstance(last, Text | Thinking):
            part = Text(BREAK + part.text)
        if isinstance(part, Text) and not (message.text or message.steps):
            # `add` would take the indent off its first line.
            message.text = part.text
        else:
            message.add(part)
        last = part
    return message


def _parted(text: str) -> tuple[str, str]:
    tags = ThinkTags()
    events = [*tags.feed(text), *tags.end()]
    thinking = "".join(event.text for event in events if isinstance(event, Thinking))
    answer = "".join(event.text for event in events if not isinstance(event, Thinking))
    return (thinking.strip(), answer.lstrip()) if answer != text else ("", text)
