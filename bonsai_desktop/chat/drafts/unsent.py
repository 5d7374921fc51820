"""Everything that is unsent in one chat, and the rules by which none of it is dropped."""

from dataclasses import dataclass, field

from bonsai_desktop.chat.drafts.content import Content, DraftFile, joined
from bonsai_desktop.chat.records import Draft


@dataclass
class Unsent:
    own: Content = field(default_factory=Content)
    # While there is one it is on show, and `own` waits behind it.
    edit: Content | None = None
    # An edit that was cancelled, kept for Undo.
    cancelled: Content | None = None
    # Submitted, and not in the store yet.
    sending: list[Content] = field(default_factory=list)

    @property
    def shown(self) -> Content:
        return self.own if self.edit is None else self.edit

    @property
    def contents(self) -> list[Content]:
        return [c for c in (self.own, self.edit, self.cancelled, *self.sending) if c is not None]

    @property
    def files(self) -> list[DraftFile]:
        return [file for content in self.contents for file in content.files]

    def take_shown(self) -> Content:
        taken = self.shown
        self.own, self.edit = Content() if self.edit is None else self.own, None
        return taken

    def put_back(self, content: Content) -> None:
        """In front of what was typed meanwhile. An edit is one again, if no other has begun."""
        if content.editing and self.edit is None:
            self.edit = content
        else:
            self.own = joined([content, self.own])

    def give_up_edit(self) -> None:
        """What it holds joins the chat's own draft."""
        self.own, self.edit = joined([self.own, self.edit or Content()]), None

    def to_store(self) -> tuple[Draft, Draft]:
        """The chat's own draft, and the edit. A kill must not lose what is being sent."""
        edits = [c for c in (self.edit, *self.sending) if c is not None and c.editing]
        own = joined([*(c for c in self.sending if not c.editing), self.own])
        return own.as_draft(), edits[0].as_draft() if edits else Draft()
