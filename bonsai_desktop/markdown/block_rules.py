"""The parser of blocks: CommonMark's, changed where it would hide what a model meant."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, paragraph

from bonsai_desktop.markdown import fences, maths, tables

# The parser drops whatever is nested deeper than its limit, so nesting ends a little before.
_DEEPEST = 90
_LONGEST_HEADING = 200
_UNDERLINE = re.compile(r"={3,}|-{3,}")
# >5, >= 5 and Python's prompt.
_NO_QUOTE = re.compile(r">(?:[\d=]|>>)")


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    at = state.bMarks[start] + state.tShift[start]
    return not _NO_QUOTE.match(state.src, at) and blockquote(state, start, end, silent)


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One short line only. Dashes under a paragraph are a rule, and a lone sign is arithmetic."""
    below = start + 1
    if below >= end or not _UNDERLINE.fullmatch(underline := maths.line_at(state, below)):
        return False
    text = maths.line_at(state, start)
    if len(text) > _LONGEST_HEADING or not 0 <= state.sCount[below] - state.blkIndent < 4:
        return False
    tag, state.line = "h1" if underline[0] == "=" else "h2", below + 1
    state.push("heading_open", tag, 1).map = [start, state.line]
    state.push("inline", "", 0).content = text
    state.push("heading_close", tag, -1)
    return True


# Link references are off: a definition at the end would change text that is long drawn.
PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST + 10})
PARSER.enable("table").disable("reference").core.ruler.disable(["inline", "text_join"])
_INTERRUPTS = ["paragraph", "blockquote", "list"]
PARSER.block.ruler.before("table", "too_deep", _too_deep)
PARSER.block.ruler.at("table", tables.rule, {"alt": ["paragraph"]})
PARSER.block.ruler.at("fence", fences.rule, {"alt": _INTERRUPTS})
PARSER.block.ruler.at("blockquote", _quote, {"alt": _INTERRUPTS})
PARSER.block.ruler.at("lheading", _underlined_heading)
PARSER.block.ruler.before("lheading", "formula", maths.block_rule, {"alt": ["paragraph"]})
