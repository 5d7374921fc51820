"""Goes through an export's files and finds the chats in them, by content. All of it blocks."""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from bonsai_desktop.chat.transfer import json_stream
from bonsai_desktop.chat.transfer.bundle import JAN_THREAD, READ_FAULTS, Bundle
from bonsai_desktop.chat.transfer.formats import (
    bonsai,
    chatgpt,
    claude,
    jan,
    llama_cpp,
    lm_studio,
    open_webui,
)
from bonsai_desktop.chat.transfer.imported_chat import MAX_MESSAGES, ImportedChat
from bonsai_desktop.chat.transfer.json_values import Fields, as_text, fields, holds_words
from bonsai_desktop.chat.transfer.outcome import Skip, Skipped

# A file that begins with this many other things is not about chats.
_PATIENCE = 1_000
_SPEAKER = re.compile(r'(role|sender)\\*":')
# Files beside the chats that describe them or the account.
_SIDE_FILES = (
    *(JAN_THREAD, chatgpt.FILE_NAMES, "export_manifest.json", "library_files.json"),
    *("shared_conversations.json", "message_feedback.json"),
    *("user.json", "users.json", "user_settings.json", "login_history.json"),
)


class Reading:
    """The reading of one export's files."""

    def __init__(self, bundle: Bundle, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """`is_wanted` is asked often, since a folder may hold much that is no chat."""
        self._is_wanted = is_wanted
        self.skipped = Skipped()
        self.met_claude_manifest = False
        self._bundle = bundle
        self._names = sorted(
            name
            for name in bundle
            if name.lower().endswith((".json", ".jsonl"))
            and not PurePosixPath(name).name.startswith(".")
        )
        # Bytes, and letters taken as bytes: near enough for a progress bar.
        self.done, self.total = 0, sum(bundle[name].size for name in self._names)

    def chats(self) -> Iterator[ImportedChat]:
        for name in itertools.takewhile(lambda _name: self._is_wanted(), self._names):
            end = self.done + self._bundle[name].size
            for found in self._chats_in(name):
                if len(found.nodes) > MAX_MESSAGES:
                    self.skipped[Skip.TOO_LARGE] += 1
                else:
                    yield found
            self.done = end

    def _chats_in(self, name: str) -> Iterator[ImportedChat]:
        # The lines so far of a chat that has one for each message.
        lines: list[Fields] = []
        size, strangers, any_known, any_words = 0, 0, False, False
        for value, length in self._items(name):
            if not self._is_wanted():
                return
            self.done += length
            item = fields(value)
            if isinstance(value, Skip):
                self.skipped[value] += 1
            elif _is_line(item):
                if lines and _begins_another(item, lines[0]):
                    yield from self._of_lines(name, lines, size)
                    lines, size = [], 0
                size, any_known = size + length, True
                if size <= json_stream.MAX_ITEM_LETTERS and len(lines) <= MAX_MESSAGES + 1:
                    lines.append(item)
            elif found := self._whole(item):
                any_known = True
                # It is not empty, but keeps its messages in a place that is not known.
                if not (found.nodes or found.skipped) and _SPEAKER.search(as_text(item)):
                    found.skipped[Skip.DAMAGED] += 1
                yield found
            elif claude.is_manifest(item):
                self.met_claude_manifest = True
            else:
                strangers, any_words = strangers + 1, any_words or holds_words(value)
                if strangers >= _PATIENCE and not any_known:
                    break
        if lines:
            yield from self._of_lines(name, lines, size)
        if strangers and any_known:
            self.skipped[Skip.DAMAGED] += strangers
        elif (any_words or strangers >= _PATIENCE) and not _is_side_file(name):
            self.skipped[Skip.OTHER_FILE] += 1

    def _items(self, name: str) -> Iterator[tuple[object, int]]:
        try:
            with self._bundle[name].open() as file:
                yield from json_stream.read_items(file)
        except READ_FAULTS:
            yield Skip.DAMAGED, 0

    def _whole(self, item: Fields) -> ImportedChat | None:
        if bonsai.recognises(item):
            return bonsai.read(item)
        if chatgpt.recognises(item):
            return chatgpt.read(item, self._assets)
        if llama_cpp.recognises(item):
            messages = item["messages"] or []
            return llama_cpp.read(
                item["conv"], messages if isinstance(messages, list) else [messages]
            )
        if claude.recognises(item):
            return claude.read(item)
        if lm_studio.recognises(item):
            return lm_studio.read(item)
        return open_webui.read(item) if open_webui.recognises(item) else None

    def _of_lines(self, name: str, lines: list[Fields], size: int) -> Iterator[ImportedChat]:
        if size > json_stream.MAX_ITEM_LETTERS:
            self.skipped[Skip.TOO_LARGE] += 1
        elif jan.recognises(lines[0]):
            beside = str(PurePosixPath(name).with_name(JAN_THREAD))
            thread = next(self._items(beside), [None])[0] if beside in self._bundle else None
            yield jan.read(fields(thread), lines)
        else:
            session = lines[0] if llama_cpp.begins_session(lines[0]) else None
            messages = [line["message"] for line in lines if llama_cpp.continues_session(line)]
            yield llama_cpp.read(session, messages)

    @cached_property
    def _assets(self) -> chatgpt.Assets:
        return chatgpt.assets_of(self._bundle)


def _is_side_file(path: str) -> bool:
    name = PurePosixPath(path).name
    return name in _SIDE_FILES or bool(chatgpt.FILE_ID.match(name))


def _is_line(item: Fields) -> bool:
    return (
        jan.recognises(item) or llama_cpp.begins_session(item) or llama_cpp.continues_session(item)
    )


def _begins_another(line: Fields, first: Fields) -> bool:
    return jan.recognises(line) != jan.recognises(first) or llama_cpp.begins_session(line)
