"""The styled runs inside one paragraph."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

from bonsai_desktop.ui.markdown import maths
from bonsai_desktop.ui.markdown.pieces import LINE_BREAK, Run, Runs, Style

_STYLES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRUCK}
_OPENABLE = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
# Chinese punctuation follows an address without a space.
_ENDS_ADDRESS = r"\s<>\u3000-\u303f\uff00-\uff65"
_BARE_ADDRESS = re.compile(
    rf"((?<![A-Za-z\d])https?://[^{_ENDS_ADDRESS}]*[^{_ENDS_ADDRESS}.,;:!?'\")\]])"
)
_BREAK_TAG = re.compile(r"<br ?/?> *", re.IGNORECASE)


def _break_in_cell(state: StateInline, silent: bool) -> bool:
    """The one tag that is obeyed, because a cell has no other way to begin a line."""
    if not state.env["in_cell"] or not (
        tag := _BREAK_TAG.match(state.src, state.pos, state.posMax)
    ):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = tag.end()
    return True


def _emphasis_without_spaces(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside punctuation in bold, and Chinese and Japanese have none."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] not in "*~":
        return False
    if not (emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)):
        return False
    before, after = (
        state.src[max(0, start - 1) : start] or " ",
        state.src[state.pos : state.pos + 1] or " ",
    )
    if any(unicodedata.east_asian_width(letter) in "WF" for letter in (before, after)):
        for delimiter in state.delimiters[known:]:
            delimiter.open |= not after.isspace() and before.isalnum()
            delimiter.close |= not before.isspace() and after.isalnum()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "formula", maths.inline_rule)
_PARSER.inline.ruler.before("strikethrough", "unspaced", _emphasis_without_spaces)
_PARSER.inline.ruler.before("autolink", "break_in_cell", _break_in_cell)


@functools.lru_cache(maxsize=512)
def runs_of(source: str, in_cell: bool = False) -> Runs:
    return tuple(run for run in _runs(source, in_cell) if run.text)


def _runs(source: str, in_cell: bool) -> Iterator[Run]:
    inside: Counter[str] = Counter()
    style, link = Style.PLAIN, ""
    for token in _PARSER.parseInline(source, {"in_cell": in_cell})[0].children or ():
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
        elif token.type == "formula":
            yield token.meta["run"]._replace(link=link)
        elif token.type == "code_inline":
            yield Run(token.content, style | Style.CODE, link)
        elif token.type in ("softbreak", "hardbreak"):
            yield Run(LINE_BREAK)
        else:
            for index, text in enumerate(_BARE_ADDRESS.split(token.content)):
                yield Run(text, style, link or (text if index % 2 else ""))


def _openable(address: object) -> str:
    return address if isinstance(address, str) and _OPENABLE.match(address) else ""
