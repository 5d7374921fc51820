"""Makes a message into Markdown of which a viewer hides nothing, runs nothing and fetches nothing.

Code stays as it is, and so does a reply's own Markdown, but for pictures.
"""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bonsai_desktop.chat.transfer.fences import fenced

# Stands for the next message's heading.
_NEXT = "\n\n# next"
_ENTITIES = {"<": "&lt;", "`": "&#96;", "&": "&amp;"}
_SCHEME = r"(?i:https?://|mailto:)"
_IN_ADDRESS = r"[^\s<>`()\[\]\\]"
# Only within one line, where all viewers agree on what is code.
_CODE = r"(?P<code>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_LINK = (
    rf"<{_SCHEME}[^\s<>`\[\\]*+>"
    rf"|\]\({_SCHEME}(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\))*+(?: \"[^\"<>`\[\\]*+\")?\)"
)
# Where a tag, a picture, any other link, a link's definition or a fence could begin.
_LIVE = r"<(?=\S)|<$|`+|~{3,}|(?<=!)\[|(?<=\])[(:]"
# GitHub's viewers take all up to the next space for part of a bare address, escapes and backticks
# too. With this sign escaped, they see no address.
_ADDRESS_SIGN = r"(?::(?=//)|(?<=[wW]{3})\.)"
# A Windows path and a name such as `__init__.py`, whose signs no model means as markup.
_NAME = r"(?P<name>\b[A-Za-z]:\\(?!\\)(?:(?!(?i:www)\.)[\w.\\$-])*+|\b__[a-z]++__(?=\.\w|\())"
_IN_REPLY = re.compile(
    rf"{_CODE}|(?P<link>{_LINK})|(?P<keep>\\[^\w\s<`])|\\(?P<escaped>[<`])|{_LIVE}"
    rf"|{_ADDRESS_SIGN}(?![^ \t<`]{{0,2000}}+(?![^ \t]))|(?<=\d)\*(?=\d)|{_NAME}"
)
_BEFORE_ESCAPE = rf"{_ADDRESS_SIGN}(?![^ \t<>`\\*_~&#$|\[\]]{{0,2000}}+(?![^ \t]))"
# A person's message is shown as typed, so its stars and backslashes are no markup.
_IN_TYPED = re.compile(
    rf"{_CODE}|{_LIVE}|{_BEFORE_ESCAPE}"
    r"|\\|~|&(?=#?\w+;)|\*(?=\S)|(?<=\S)\*|(?<![^\W_])_|_(?![^\W_])"
)
_IN_LINE = re.compile(rf"[\\`*_\[\]<>&#~$|]|{_BEFORE_ESCAPE}")
_BACKTICK_AHEAD = re.compile(r"[^ \t`]{0,2000}+[^ \t]")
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
    pattern = _IN_TYPED if as_typed else _IN_REPLY
    for number, line in enumerate(lines):
        if number in columns:
            lines[number] = _row(line, pattern, columns[number])
        elif number not in code:
            lines[number] = "" if line.isspace() else pattern.sub(_inert, line)
    if tokens[-1].type == "fence":
        lines.append(tokens[-1].markup)
    # Viewers differ on a few tangles of tables, lists and code. Those go into a block whole.
    return inert if _is_inert(inert := "\n".join(lines)) else fenced(text)


def _inert(match: re.Match[str]) -> str:
    groups = match.groupdict()
    if groups.get("link"):
        # Should it turn out to be no link, the space ends its address.
        return match[0] + " " * bool(_BACKTICK_AHEAD.match(match.string, match.end()))
    if groups.get("name"):
        return inert_line(match[0])
    if groups.get("code") or groups.get("keep"):
        return match[0]
    return "".join(map(_escaped, groups.get("escaped") or match[0]))


def _escaped(sign: str) -> str:
    return _ENTITIES.get(sign) or f"\\{sign}"


def _row(line: str, pattern: re.Pattern[str], columns: int) -> str:
    """A viewer would end a cell at a bar in code, and drop the cells past the last heading."""
    line = pattern.sub(lambda match: _BAR.sub(r"\\|", _inert(match)), line)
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
    return token.type in ("html_block", "html_inline", "image")


class _AnyLinks(MarkdownIt):
    """As viewers that take any address for a link."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


@functools.cache
def _parser(*, html: bool, tables: bool) -> MarkdownIt:
    parser = _AnyLinks("commonmark", {"html": html}).enable(["table"] * tables)
    return parser if html else parser.disable(["reference", "inline"])
