"""The styled runs inside one paragraph."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from markdown_it import MarkdownIt

from bonsai_desktop.ui.markdown.pieces import LINE_BREAK, Run, Runs, Style

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_STYLES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRUCK}
_OPENABLE = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(\bhttps?://[^\s<>]*[^\s<>.,;:!?'\")\]])")


@functools.lru_cache(maxsize=512)
def runs_of(source: str) -> Runs:
    return tuple(run for run in _runs(source) if run.text)


def _runs(source: str) -> Iterator[Run]:
    inside: Counter[str] = Counter()
    style, link = Style.PLAIN, ""
    for token in _PARSER.parseInline(source)[0].children or ():
        if token.tag in _STYLES:
            inside[token.tag] += token.nesting
            flag = _STYLES[token.tag]
            style = style | flag if inside[token.tag] else style & ~flag
        elif token.tag == "a":
            link = _openable(token.attrGet("href"))
        elif token.type == "image":
            # A reply never loads a picture: fetching one would tell its server about the chat.
            address = token.attrGet("src")
            yield Run(token.content or str(address), style, link or _openable(address))
        elif token.type == "code_inline":
            yield Run(token.content, style | Style.CODE, link)
        elif token.type in ("softbreak", "hardbreak"):
            yield Run(LINE_BREAK)
        else:
            for index, text in enumerate(_BARE_ADDRESS.split(token.content)):
                yield Run(text, style, link or (text if index % 2 else ""))


def _openable(address: object) -> str:
    return address if isinstance(address, str) and _OPENABLE.match(address) else ""
