"""A chat's messages as a tree: trying again adds a branch, so nothing is ever overwritten."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from bonsai_desktop.chat.records import Chat, Message


class Conversation:
    """A chat with its messages."""

    def __init__(self, chat: Chat, messages: Iterable[Message] = (), leaf_id: int | None = None):
        """`messages` are oldest first; the branch on show ends at `leaf_id`."""
        self.chat = chat
        self._by_id: dict[int, Message] = {}
        self._children: defaultdict[int | None, list[Message]] = defaultdict(list)
        self.leaf_id: int | None = None
        for message in messages:
            self.add(message)
        if leaf_id in self._by_id:
            self.leaf_id = leaf_id

    def add(self, message: Message) -> None:
        self._by_id[message.id] = message
        self._children[message.parent_id].append(message)
        self.leaf_id = message.id

    def take_in(self, stored: "Conversation") -> bool:
        """Becomes what the store holds now, and returns whether that is any different."""
        messages = [self._same_as(message) or message for message in stored.messages()]
        if messages == self.messages():
            return False
        self._by_id.clear()
        self._children.clear()
        for message in messages:
            self.add(message)
        self.leaf_id = stored.leaf_id
        return True

    def _same_as(self, other: Message) -> Message | None:
        own, content = self.find(other.id), attrgetter("text", "steps", "attachments", "summary")
        return own if own and content(own) == content(other) else None

    def messages(self) -> list[Message]:
        """Of every branch, oldest first."""
        return list(self._by_id.values())

    def find(self, message_id: int | None) -> Message | None:
        return None if message_id is None else self._by_id.get(message_id)

    def branch(self) -> list[Message]:
        return self.path_to(self.leaf_id)

    def path_to(self, message_id: int | None) -> list[Message]:
        path = []
        while message_id is not None:
            path.append(message := self._by_id[message_id])
            message_id = message.parent_id
        return path[::-1]

    def parent(self, message: Message) -> Message | None:
        return None if message.parent_id is None else self._by_id[message.parent_id]

    def versions(self, message: Message) -> list[Message]:
        return self._children[message.parent_id]

    def set_summary(self, message_id: int, summary: str) -> None:
        self._by_id[message_id].summary = summary
        for message in self.messages():
            # A count that does not say which summary it was taken with goes by the newest.
            if message.id > message_id and message.summarised is None:
                message.tokens = 0

    def show(self, message: Message) -> None:
        """Follow this message, and after it the newest at each fork."""
        while children := self._children.get(message.id):
            message = children[-1]
        self.leaf_id = message.id
