"""Reads a block of Markdown that holds code blocks of its own, with fences as long as its own."""

import re

from markdown_it.rules_block import StateBlock, fence

from bonsai_desktop.markdown import maths

# In a fence's `meta`.
DEPENDENT = "dependent_lines"
_OPENER = re.compile(r"(`{3,}|~{3,}) *((?:markdown|mdx?)(?: [^`]*)?)", re.IGNORECASE)


def rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    opener = _OPENER.fullmatch(maths.line_at(state, start))
    if silent or not opener or state.is_code_block(start):
        return fence(state, start, end, silent)
    last, depth, previous = start + 1, 0, opener[0]
    # The lines from which the rest cannot be read without what stands before them.
    dependent = set()
    while last < end and (state.isEmpty(last) or state.sCount[last] >= state.blkIndent):
        line = maths.line_at(state, last)
        if depth or line.startswith(opener[1]):
            dependent.add(last - start - 1)
        if line.startswith(opener[1]) and not state.is_code_block(last):
            following = maths.line_at(state, last + 1) if last + 1 < end else ""
            depth += _step(previous, line, following, depth)
            if depth < 0:
                break
        previous, last = line, last + 1
    state.line = last + (depth < 0)
    token = state.push("fence", "code", 0)
    token.markup, token.info, token.map = opener[1], opener[2], [start, state.line]
    token.content = state.getLines(start + 1, last, state.sCount[start], True)
    token.meta[DEPENDENT] = dependent
    return True


def _step(previous: str, line: str, following: str, depth: int) -> int:
    """1 if the fence on this line opens a block, and -1 if it closes one."""
    if info := line.lstrip(line[0]):
        return int("`" not in info)
    introduced = not previous or previous.startswith("#") or previous.rstrip("*").endswith(":")
    return 1 if not depth and introduced and following else -1
