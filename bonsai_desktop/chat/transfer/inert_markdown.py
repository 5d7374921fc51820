"""Makes a message into Markdown of which a viewer hides nothing, runs nothing and fetches nothing.

A reply is read as the window reads it, and written again. A person's message stays as typed.
"""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bonsai_desktop.chat.transfer.fences import fenced
from bonsai_desktop.markdown.blocks import parse, pieces_of
from bonsai_desktop.markdown.for_viewers import CELL_BREAK, escaped, for_viewers

# Stands for the next message's heading.
_NEXT = "\n\n# next"
_SCHEME = r"(?i:https?://|mailto:)"
# Only within one line, where all viewers agree on what is code.
_CODE = r"(?P<code>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_LINK = rf"<{_SCHEME}[^\s<>`\[\\]*+>"
# Where a tag, a picture, any other link, a link's definition or a fence could begin.
_LIVE = r"<(?=\S)|<$|`+|~{3,}|(?<=!)\[|(?<=\])[(:]"
# GitHub's viewers take all up to the next space for part of a bare address, escapes and backticks
# too. With this sign escaped, they see no address.
_ADDRESS_SIGN = r"(?::(?=//)|(?<=[wW]{3})\.)"
_BEFORE_ESCAPE = rf"{_ADDRESS_SIGN}(?![^ \t<>`\\*_~&#$|\[\]]{{0,2000}}+(?![^ \t]))"
# A person's message is shown as typed, so its stars and backslashes are no markup.
_IN_TYPED = re.compile(
    rf"{_CODE}|{_LIVE}|{_BEFORE_ESCAPE}"
    r"|\\|~|&(?=#?\w+;)|\*(?=\S)|(?<=\S)\*|(?<![^\W_])_|_(?![^\W_])"
)
# A comment, a comparison or a sum, which a viewer would take for a heading, a quote or a bullet.
_BLOCK_MARK = re.compile(r"^ *(?=[#+]|>[\d=]|>>>|[-=]+ *$)")
_IN_LINE = re.compile(rf"[\\`*_\[\]<>&#~$|]|{_BEFORE_ESCAPE}")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_BAR = re.compile(r"(?<!\\)\|")


def inert_line(text: str) -> str:
    """For a title or a name: none of it is markup."""
    return _IN_LINE.sub(_inert, " ".join(text.split()))


def inert_place(text: str) -> str:
    """A link, if it is an address."""
    return f"<{text}>" if re.fullmatch(_LINK, f"<{text}>") else inert_line(text)


def inert_text(text: str, *, as_typed: bool = False) -> str:
    """Whatever block it leaves open is closed."""
    text = re.sub(r"\r\n?", "\n", text).replace("\0", "").strip("\n").rstrip()
    inert = _as_typed(text) if as_typed else for_viewers(pieces_of(parse(text), coloured=False))
    # Viewers differ on a few tangles of tables, lists and code. Those go into a block whole.
    return inert if _is_inert(inert) else fenced(text)


def _as_typed(text: str) -> str:
    tokens = _parser(html=False, tables=True).parse(text + _NEXT)
    lines = text.split("\n")
    code: set[int] = set()
    columns: dict[int, int] = {}
    row = 0
    for token in tokens:
        if token.map and token.type in ("fence", "code_block"):
            code.update(range(*token.map))
            # Viewers hide what follows a fence's mark, which should be only a language.
            if not _LANGUAGE.fullmatch(token.info.strip()):
                first = token.map[0]
                before, mark, info = lines[first].partition(token.markup)
                indent = re.sub(r"[^\s>]", " ", before)
                lines[first] = f"{before}{mark}\n{indent}{info.strip()}"
        elif token.map and token.type == "tr_open":
            columns[row := token.map[0]] = 0
        elif token.type in ("th_open", "td_open"):
            columns[row] += 1
    for number, line in enumerate(lines):
        if number in columns:
            lines[number] = _row(line, columns[number])
        elif number not in code:
            inert = _IN_TYPED.sub(_inert, line)
            # Such a mark may be what ends a table, which would drop cells of the lines below.
            inert = inert if columns else _BLOCK_MARK.sub(r"\g<0>\\", inert)
            goes_on = number + 1 not in code and "".join(lines[number + 1 : number + 2]).strip()
            # Without two spaces at its end, a viewer would join the line to the next.
            lines[number] = inert + "  " * bool(goes_on) if line.strip() else ""
    if tokens[-1].type == "fence":
        lines.append(tokens[-1].markup)
    return "\n".join(lines)


def _inert(match: re.Match[str]) -> str:
    return match[0] if match.groupdict().get("code") else "".join(map(escaped, match[0]))


def _row(line: str, columns: int) -> str:
    """A viewer would end a cell at a bar in code, and drop the cells past the last heading."""
    line = _IN_TYPED.sub(lambda match: _BAR.sub(r"\\|", _inert(match)), line)
    cells = _BAR.split(line)
    columns += not cells[0].strip(" \t>")
    if not "".join(cells[columns:]).strip():
        return line
    return "|".join(cells[:columns]) + "".join(f"\\|{cell}" for cell in cells[columns:])


def _is_inert(markdown: str) -> bool:
    for tables in (True, False):
        found: dict[str, Any] = {}
        tokens = _parser(html=True, tables=tables).parse(markdown + _NEXT, found)
        every = [each for token in tokens for each in (token, *(token.children or ()))]
        if (
            found.get("references")
            or any(map(_is_live, every))
            or tokens[-1].type != "heading_close"
        ):
            return False
    return True


def _is_live(token: Token) -> bool:
    if token.type == "link_open":
        return not re.match(_SCHEME, str(token.attrs["href"]))
    if token.type == "html_inline":
        return token.content != CELL_BREAK
    return token.type in ("html_block", "image")


class _AnyLinks(MarkdownIt):
    """As viewers that take any address for a link."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


@functools.cache
def _parser(*, html: bool, tables: bool) -> MarkdownIt:
    parser = _AnyLinks("commonmark", {"html": html}).enable(["table"] * tables)
    return parser if html else parser.disable(["reference", "inline"])
