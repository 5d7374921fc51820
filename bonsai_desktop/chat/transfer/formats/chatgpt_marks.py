"""ChatGPT's marks for names, links, citations and widgets: a kind and its values, between
private-use signs.
"""

import json
import re

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.transfer.json_values import at, items, text
from bonsai_desktop.chat.transfer.outcome import Skip, Skipped

_MARK = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]")
_SEPARATOR = "\ue202"
# Points at a result of a search, or at its lines.
_REFERENCE = re.compile(r"(turn\d+[a-z_]+\d+,?)+|L\d+(-L\d+)?")


def without_marks(said: str) -> str:
    return _MARK.sub("", said)


def spelled_out(said: str, skipped: Skipped) -> str:
    """Each mark as the words that stood in its place. One that has none is counted."""

    def words_of(mark: re.Match[str]) -> str:
        kind, *values = (mark[1] or "").split(_SEPARATOR)
        if not mark[1] or kind in ("cite", "filecite"):
            return ""
        shown = [_shown(value) for value in values if not _REFERENCE.fullmatch(value)]
        if not (shown and all(shown)):
            skipped[Skip.UNKNOWN_CONTENT] += 1
        name, *others = [*dict.fromkeys(filter(None, shown))] or [""]
        return f"{name} ({', '.join(others)})" if others else name

    return _MARK.sub(words_of, said)


def cited(metadata: object) -> tuple[Source, ...]:
    """The pages that a reply's marks point at."""
    references = items(at(metadata, "content_references"))
    pages = [page for each in references for page in (*items(at(each, "items")), at(each, "item"))]
    pages += [*references, *(at(each, "metadata") for each in items(at(metadata, "citations")))]
    titles = {text(at(page, "url")): text(at(page, "title")) for page in pages}
    return tuple(Source(title, address) for address, title in titles.items() if address)


def _shown(value: str) -> str:
    """An entity is `[kind, name, hint]`, and a row of products has a list of such lists."""
    if not value.lstrip().startswith(("[", "{")):
        return value
    try:
        parsed = json.loads(value, strict=False)
    except (ValueError, RecursionError):
        return value
    entities = map(items, items(at(parsed, "selections")) or [parsed])
    return ", ".join(text(entity[1]) for entity in entities if len(entity) > 1)
