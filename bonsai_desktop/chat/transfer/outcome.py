"""What an import or a restore did, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from bonsai_desktop.chat.store.merging import Merged
from bonsai_desktop.system.i18n import _, ngettext, number_text


class Skip(StrEnum):
    """Why something was left out of an import."""

    DAMAGED = "damaged"
    TOO_LARGE = "too_large"
    EMPTY = "empty"
    IN_BIN = "in_bin"
    TOOL = "tool"
    UNKNOWN_CONTENT = "unknown_content"
    FILE_MISSING = "file_missing"
    FILE_REFUSED = "file_refused"
    HIDDEN = "hidden"
    OTHER_FILE = "other_file"
    ZIP = "zip"
    BUSY = "busy"


Skipped = Counter[Skip]


@dataclass
class Outcome:
    """The counts of an import or a restore."""

    added: int = 0
    # Chats that were there, and have gained something.
    updated: int = 0
    already_there: int = 0
    skipped: Skipped = field(default_factory=Counter)
    # Messages that an earlier import had missed, or left with holes.
    mended: int = 0

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(
            self.added + other.added,
            self.updated + other.updated,
            self.already_there + other.already_there,
            self.skipped + other.skipped,
            self.mended + other.mended,
        )

    def count(self, merged: Merged) -> None:
        self.added += merged is Merged.ADDED
        self.updated += merged is Merged.UPDATED
        self.already_there += merged is Merged.SAME
        if merged is Merged.IN_BIN:
            self.skipped[Skip.IN_BIN] += 1
        if merged is Merged.BUSY:
            self.skipped[Skip.BUSY] += 1

    def sentence(self) -> str:
        added, updated, there = self.added, self.updated, self.already_there
        counted = {
            ngettext("Added {n} chat.", "Added {n} chats.", added): added,
            ngettext("Updated {n} chat.", "Updated {n} chats.", updated): updated,
            ngettext(
                "Mended {n} message that an earlier import had left incomplete.",
                "Mended {n} messages that an earlier import had left incomplete.",
                self.mended,
            ): self.mended,
            ngettext("{n} chat was here already.", "{n} chats were here already.", there): there,
        }
        parts = [text.format(n=number_text(n)) for text, n in counted.items() if n]
        parts = parts or [_("No chats were added.")]
        if left := [
            _reason(why, n).format(n=number_text(n)) for why in Skip if (n := self.skipped[why])
        ]:
            parts.append(_("Skipped: {things}.").format(things=", ".join(left)))
        return " ".join(parts)


def _reason(why: Skip, n: int) -> str:
    return {
        Skip.DAMAGED: ngettext("{n} damaged item", "{n} damaged items", n),
        Skip.TOO_LARGE: ngettext("{n} item that is too large", "{n} items that are too large", n),
        Skip.EMPTY: ngettext("{n} empty chat", "{n} empty chats", n),
        Skip.IN_BIN: ngettext(
            "{n} chat that is in your Trash", "{n} chats that are in your Trash", n
        ),
        Skip.TOOL: ngettext("{n} step of a tool", "{n} steps of tools", n),
        Skip.UNKNOWN_CONTENT: ngettext(
            "{n} part of a kind that Bonsai cannot show",
            "{n} parts of a kind that Bonsai cannot show",
            n,
        ),
        Skip.FILE_MISSING: ngettext(
            "{n} attachment whose file is missing", "{n} attachments whose files are missing", n
        ),
        Skip.FILE_REFUSED: ngettext(
            "{n} attachment that Bonsai cannot open", "{n} attachments that Bonsai cannot open", n
        ),
        Skip.HIDDEN: ngettext(
            "{n} hidden message or instruction", "{n} hidden messages or instructions", n
        ),
        Skip.OTHER_FILE: ngettext(
            "{n} file with no chats that Bonsai can read",
            "{n} files with no chats that Bonsai can read",
            n,
        ),
        Skip.ZIP: ngettext(
            "{n} zip file that has to be unpacked first",
            "{n} zip files that have to be unpacked first",
            n,
        ),
        Skip.BUSY: ngettext(
            "{n} chat in which a reply is being written",
            "{n} chats in which a reply is being written",
            n,
        ),
    }[why]
