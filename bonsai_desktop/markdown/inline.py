"""The styled runs inside one paragraph."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from markdown_it import MarkdownIt

from bonsai_desktop.markdown import addresses, emphasis, maths, tags
from bonsai_desktop.markdown.pieces import LINE_BREAK, Run, Runs, Style

_STYLES = {
    "strong": Style.BOLD,
    "em": Style.ITALIC,
    "s": Style.STRUCK,
    "sub": Style.LOWERED,
    "sup": Style.RAISED,
}
# In a table of contents. Its label says as much.
_ANCHOR = re.compile(r"#[\w%-]+")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Any other link stays as it was written: it may well be handlers[i](event)."""
        return addresses.is_openable(url) or bool(_ANCHOR.fullmatch(url))


_PARSER = _Parser("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "formula", maths.inline_rule)
_PARSER.inline.ruler.before("escape", "path", addresses.path_rule)
_PARSER.inline.ruler.at("strikethrough", emphasis.rule)
_PARSER.inline.ruler.at("link", addresses.link_rule)
_PARSER.inline.ruler.before("autolink", "tag", tags.rule)
_PARSER.inline.ruler2.before("balance_pairs", "unequal", emphasis.keep_unequal_apart)
_PARSER.inline.ruler.push("bare_address", addresses.bare_address_rule)


@functools.lru_cache(maxsize=512)
def runs_of(source: str, in_cell: bool = False) -> Runs:
    return tuple(run for run in _runs(source, in_cell) if run.text)


def _runs(source: str, in_cell: bool) -> Iterator[Run]:
    inside: Counter[str] = Counter()
    style, link, title = Style.PLAIN, "", ""
    tokens = _PARSER.parseInline(source, {"in_cell": in_cell})[0].children or []
    for at, token in enumerate(tokens):
        if token.type == "text":
            yield Run(token.content, style, link)
        elif token.tag in _STYLES:
            inside[token.tag] += token.meta.get("step", token.nesting)
            flag = _STYLES[token.tag]
            style = style | flag if inside[token.tag] else style & ~flag
        elif token.type == "link_open":
            address, title = str(token.attrs["href"]), str(token.attrs.get("title", ""))
            link = _openable(address)
            yield Run(address if tokens[at + 1].type == "link_close" else "", style, link)
        elif token.type == "link_close":
            yield Run(title and f" ({title})", style)
            link = ""
        elif token.type == "image":
            # A reply never loads a picture: fetching one would tell its server about the chat.
            address, caption = str(token.attrs["src"]), token.attrs.get("title", "")
            yield Run(token.content or address, style, link or _openable(address))
            yield Run(f" ({caption})" if caption else "", style)
        elif token.type == "formula":
            yield token.meta["run"]._replace(link=link)
        elif token.type == "code_inline":
            yield Run(token.content, style | Style.CODE, link)
        elif token.type in ("softbreak", "hardbreak"):
            yield Run(LINE_BREAK)
        elif token.type == "address":
            yield Run(token.content, style, token.content)


def _openable(address: str) -> str:
    return address if addresses.is_openable(address) else ""
