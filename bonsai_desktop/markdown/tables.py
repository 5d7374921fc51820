"""Reads a table. Unlike GitHub's rule it drops no cell, and leaves code and formulas their bars."""

import re

from markdown_it.rules_block import StateBlock

from bonsai_desktop.markdown import maths

# Laying out hundreds of columns takes seconds.
MOST_COLUMNS = 64

_DASHES = re.compile(r"(?!- )\|?(?:[ \t]*:?-+:?[ \t]*(?:\||\Z))++")
_BAR = re.compile(r"(?<!\\)\|")
_LONE_BACKTICK = re.compile(r"[| ]`[| ]")
# Where a row has too many cells, the bars that are likeliest to be text: P(A|B), {x | x > 0},
# and then |x| and a || b among cells that have spaces around them.
_IN_TEXT = (
    re.compile(r"\((?:[^()]|\([^()]*+\))*+\)|\{[^{}]*+\}|\[[^\[\]]*+\]|⟨[^⟨⟩]*+⟩"),
    re.compile(r"(?<=[^\s|])\|++(?!\Z)|(?<=.)\|(?=[^\s|])|(?<= )\|\|(?= [^|])"),
)
_SIDES = {(True, False): "left", (True, True): "center", (False, True): "right"}


def rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start + 2 > end or "|" not in (heading := maths.line_at(state, start)):
        return False
    dashes = maths.line_at(state, start + 1)
    if len(dashes) < 2 or not _DASHES.fullmatch(dashes):
        return False
    if state.is_code_block(start) or not _is_in_block(state, start + 1):
        return False
    sides = [_SIDES.get((d.strip()[0] == ":", d.strip()[-1] == ":"), "") for d in _split(dashes)]
    # With bars at the edge it is a table, even if the model miscounted its dashes.
    framed, count = heading[0] == dashes[0] == "|", len(_cells(heading, len(sides)))
    if not count or not (framed or count == len(sides)):
        return False
    if silent:
        return True
    sides = (sides + [""] * count)[: min(count, MOST_COLUMNS)]
    table, line = state.push("table_open", "table", 1), start + 2
    _push_row(state, heading, sides, "th")
    parent, state.parentType = state.parentType, "table"
    while line < end and _is_row(state, line, end, framed):
        _push_row(state, maths.line_at(state, line), sides, "td")
        line += 1
    state.push("table_close", "table", -1)
    table.map, state.line, state.parentType = [start, line], line, parent
    return True


def _is_in_block(state: StateBlock, line: int) -> bool:
    return state.sCount[line] >= state.blkIndent and not state.is_code_block(line)


def _is_row(state: StateBlock, line: int, end: int, framed: bool) -> bool:
    text = maths.line_at(state, line)
    if not text or not _is_in_block(state, line) or (framed and "|" not in text):
        return False
    others = state.md.block.ruler.getRules("blockquote")
    return not any(begins(state, line, end, True) for begins in others)


def _push_row(state: StateBlock, row: str, sides: list[str], tag: str) -> None:
    cells, last = _cells(row, len(sides)), len(sides) - 1
    while len(cells) > len(sides) and not cells[-1].strip():
        cells.pop()
    # The last column takes all that is left over.
    cells[last:] = ["|".join(cells[last:])]
    cells += [""] * (len(sides) - len(cells))
    state.push("tr_open", "tr", 1)
    for cell, side in zip(cells, sides, strict=True):
        token = state.push("inline", tag, 0)
        token.content, token.info = cell.strip().replace(maths.HIDDEN_BAR, "|"), side
    state.push("tr_close", "tr", -1)


def _cells(row: str, wanted: int) -> list[str]:
    """The likeliest reading, unless only another has as many cells as are wanted."""
    if len(likeliest := _split(hidden := maths.with_bars_hidden(row))) == wanted:
        return likeliest
    has_lone_backtick = _LONE_BACKTICK.search(row)
    other = _split(row if has_lone_backtick else maths.with_bars_hidden(row, doubtful=True))
    if len(other) == wanted:
        return other
    for pattern in _IN_TEXT:
        fewer = pattern.sub(lambda text: _BAR.sub(maths.HIDDEN_BAR, text[0]), hidden)
        if len(_split(fewer)) >= wanted:
            hidden = fewer
        if len(cells := _split(hidden)) == wanted:
            return cells
    return likeliest


def _split(row: str) -> list[str]:
    cells = _BAR.split(row.removeprefix("|"))
    return cells if cells[-1] else cells[:-1]
