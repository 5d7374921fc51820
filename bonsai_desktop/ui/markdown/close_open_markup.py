"""Makes half-written Markdown look as it will once it is whole, so that it does not flicker."""

import re
from collections.abc import Sequence

from markdown_it.token import Token

from bonsai_desktop.markdown import emphasis, maths

# So far only the start of a heading, list item, rule, quote or fence.
_ONLY_MARKS = re.compile(r"(?<![^\n])(?:[-=*_#>+`~ \t]|\d{1,9}+(?!\d)[.)]?)*+\Z")
_CLOSING_FENCE = re.compile(r"(?<![^\n])[ \t>]*[`~]{0,2}\Z")
_ROWS = re.compile(r"(?<![^\n])[ \t]*\|[^\n]*(?:\n[-|: \t]*)?\Z")
_HALF_LINK = re.compile(
    r"(?<![A-Za-z\d])\[(?![\d, ]*\])([^\[\]\n]*)\]\((?:[htps]{0,5}|(?:https?:|mailto:|#)[^()\s]*)\Z"
)
_HALF_TAG = re.compile(
    r"(?<=[-*+.] )\[[ xX]?\Z|</?(?:b|br ?/?|s|su[bp]?|[uo]l?|li?)?\Z|<(?:su[bp]|[uo]l)> ?\Z"
)
# One sign more tells __init__ from emphasis, and a path from an escape.
_HALF_NAME = re.compile(r"(?<=[^\W_])_\Z|\\[\\.]\Z")
_OPEN_SCRIPT = re.compile(r"<(su[bp])>[^\s<`][^<`]{0,20}\Z")
_CODE_SPAN = re.compile(r"`[^`]*`")
_EMPHASIS = re.compile(
    rf"(?<=[^\s*~\\])(\*{{1,3}}|~~)"
    rf"|(?<![\w*~\\])(?!\*+/|\*\.|{emphasis.OF_CODE})(\*{{1,3}}|~~)(?=[^\s*~])"
)
# Only the end of the text is looked at, which keeps the patterns' cost fixed.
_TAIL, _LONGEST_TAG = 600, 8


def healed(source: str, tokens: Sequence[Token]) -> str:
    """`tokens` are those of `source`'s complete lines."""
    start = max(0, len(source) - _TAIL)
    leaves = [token for token in tokens if token.nesting == 0]
    if leaves and _is_open_fence(leaves[-1], source):
        return _without(_CLOSING_FENCE, source, start).removesuffix("\n")
    if not tokens or not any(token.type == "table_close" for token in tokens[-4:]):
        # A table's header is only text until the line under it is complete.
        source = _without(_ROWS, source, start)
    # Twice, since a half tag may follow a whole one that has nothing in it yet.
    for pattern in (_HALF_TAG, _HALF_TAG, _HALF_NAME):
        source = _without(pattern, source, max(0, len(source) - _LONGEST_TAG))
    begin = max(len(source) - maths.MOST_CHARACTERS, source.rfind("\n") + 1)
    # The rest works on a copy in which formulas are letters: a star in one is no emphasis.
    masked = _without(_ONLY_MARKS, source[:begin] + maths.masked(source[begin:]), start)
    if link := _HALF_LINK.search(masked, start):
        source = source[: link.start()] + source[link.start(1) : link.end(1)]
        masked = masked[: link.start()] + link[1]
    line = masked[max(start, masked.rfind("\n") + 1) :]
    if line.lstrip(" >").startswith(("```", "~~~")):
        return source[: len(masked)]
    kept, closers = _closed(line)
    if script := _OPEN_SCRIPT.search(kept):
        closers = f"</{script[1]}>{closers}"
    return source[: len(masked) - len(line) + len(kept)] + closers


def _is_open_fence(token: Token, source: str) -> bool:
    if token.type != "fence" or not token.map:
        return False
    first, end = token.map
    return end - first - 1 == token.content.count("\n") and end >= source.count("\n")


def _without(pattern: re.Pattern[str], source: str, start: int) -> str:
    match = pattern.search(source, start)
    return source[: match.start()] if match else source


def _closed(line: str) -> tuple[str, str]:
    """What stays of the line, and the marks that close it."""
    code = "`" * (line.count("`") % 2)
    if not code or line.endswith("`"):
        line, code = line.removesuffix(code).rstrip("*~ "), ""
    opened: list[str] = []
    for closing, opening in _EMPHASIS.findall(_CODE_SPAN.sub("x", line + code)):
        if opened and closing == opened[-1]:
            opened.pop()
        elif opening:
            opened.append(opening)
    return line, code + "".join(reversed(opened))
