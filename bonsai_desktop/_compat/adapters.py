"""Released members that the app no longer has. Each function adds a class's."""

import functools
import uuid
from collections.abc import Callable
from typing import Any

from bonsai_desktop.chat.drafts.autosave import SAVE_SECONDS
from bonsai_desktop.chat.records import TEMPORARY, Draft
from bonsai_desktop.chat.store.queries import OTHER_WINDOW
from bonsai_desktop.system.notifier import Notifier

DRAFT_SAVE_MS = round(SAVE_SECONDS * 1_000)
Cells = dict[int, dict[int, str]]


class _Signal(Notifier[...]):
    """Qt takes no new signal into a class that is made already."""

    connect, disconnect, emit = Notifier.listen, Notifier.forget, Notifier.notify


def session(cls: Any) -> None:
    async def edit(self: Any, message: Any, begun: Draft | None = None) -> None:
        self.draft.edit(message)
        if begun is not None and self.editing is message:
            _replace(self.draft, begun)

    cls.edit = edit
    cls.stop_editing = lambda self: self.draft.cancel_edit()


def composer(cls: Any) -> None:
    cls.set_draft = lambda self, draft: _replace(self.chat_draft, draft)
    cls.put_back = lambda self, draft: self.chat_draft.put_back(draft)


def attachment_strip(cls: Any) -> None:
    async def settled(self: Any) -> Any:
        return await self.draft.files_read()

    def set_attachments(self: Any, attachments: Any) -> None:
        _replace(self.draft, Draft(self.draft.content.text, attachments))

    def hand_over_reading(self: Any) -> list[Any]:
        async def attachment_of(file: Any) -> Any:
            await file.reading
            return file.attachment

        unread = self.draft.content.unread
        self.draft.content.files = [f for f in self.draft.content.files if f not in unread]
        self.draw(self.draft)
        return [self.context.tasks.start(attachment_of(file)) for file in unread]

    def set_temporary(self: Any, temporary: bool) -> None:
        if temporary != self.draft.temporary:
            own = TEMPORARY * temporary + OTHER_WINDOW + uuid.uuid4().hex
            self.draw(self.context.services.drafts.get(own))

    cls.settled, cls.set_attachments = settled, set_attachments
    cls.hand_over_reading = hand_over_reading
    cls.add = lambda self, incoming: self.draft.attach([incoming])
    cls.restore = lambda self, attachments: self.draft.put_back(Draft("", attachments))
    cls.change = lambda self, old, new: self.draft.change(old, new)
    cls.is_reading = property(lambda self: bool(self.draft.content.unread))
    cls.temporary = property(lambda self: self.draft.temporary, set_temporary)
    cls.refused = _signal_of("refused", lambda draft: draft.refusals, arrivals=True)
    cls.removed = _signal_of("removed", _attachments_unless_sent, arrivals=False)


def chip(cls: Any) -> None:
    def reading(self: Any) -> Any:
        strip = self.parent().parent().parent()
        return strip.draft.content.files[strip.chips.index(self)].reading

    cls.reading = property(reading)


def draft_check(cls: Any) -> None:
    def way_back(self: Any) -> Any:
        """Never shown, now that a chat keeps its model."""
        from bonsai_desktop.ui.common.widgets import Button

        return Button("", kind="link")

    cls.way_back = _made_once("way_back", way_back)


class _CompletedActions:
    """A program's own actions lack the methods that rows have asked for since."""

    def __init__(self, actions: Any) -> None:
        self._actions = actions

    def __getattr__(self, name: str) -> Any:
        answer = True if name == "is_summary_in_use" else None
        return getattr(self._actions, name, lambda *args: answer)


def with_row_actions(cls: Any) -> None:
    """They are its last argument."""
    init = cls.__init__

    def completed(actions: Any) -> Any:
        return actions if hasattr(actions, "offer_to_read_all") else _CompletedActions(actions)

    @functools.wraps(init)
    def completing(self: Any, *args: Any, **kwargs: Any) -> None:
        if name := next(iter(kwargs.keys() & {"actions", "desk"}), None):
            init(self, *args, **kwargs | {name: completed(kwargs[name])})
        else:
            init(self, *args[:-1], *map(completed, args[-1:]), **kwargs)

    cls.__init__ = completing


def judgement(cls: Any) -> None:
    def download_size(self: Any) -> int:
        return sum(part.size for part in (self.model, self.model.projector, self.engine) if part)

    cls.download_size = property(download_size)


def _replace(chat_draft: Any, draft: Draft) -> None:
    chat_draft.clear()
    chat_draft.put_back(draft)


def _attachments_unless_sent(draft: Any) -> list[Any]:
    return [] if draft.is_sending else list(draft.content.attachments)


def _made_once(name: str, make: Callable[[Any], Any]) -> property:
    def get(self: Any) -> Any:
        if name not in vars(self):
            vars(self)[name] = make(self)
        return vars(self)[name]

    return property(get)


def _signal_of(name: str, items_of: Callable[[Any], list[Any]], *, arrivals: bool) -> property:
    """It tells each item that comes into that list of the strip's draft, or each that leaves."""

    def make(strip: Any) -> _Signal:
        signal = _Signal()
        known: list[Any] = [strip.draft, list(items_of(strip.draft))]

        def on_change(draft: Any) -> None:
            if draft is strip.draft:
                now = list(items_of(draft))
                before = known[1] if known[0] is draft and not draft.is_sending else []
                known[:] = draft, now
                more, fewer = (now, before) if arrivals else (before, now)
                for item in (item for item in more if item not in fewer):
                    signal.notify(item)

        strip.context.listen(strip.context.services.drafts.changed, on_change)
        return signal

    return _made_once(name, make)
