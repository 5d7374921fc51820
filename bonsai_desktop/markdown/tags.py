"""The few HTML tags that say what Markdown cannot. One that is only mentioned stays text."""

import re

from markdown_it.rules_inline import StateInline

from bonsai_desktop.markdown.pieces import BULLETS

_SCRIPT = re.compile(r"<(su[bp])>(?!\s)(?:(?!</?\1>).){1,500}</\1>", re.IGNORECASE)
_SCRIPT_END = re.compile(r"</(su[bp])>", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?> *", re.IGNORECASE)
_LIST = re.compile(r"<([uo]l)> *(?=<li>)", re.IGNORECASE)
_IN_LIST = re.compile(r"<(li|/li|/[uo]l)> *", re.IGNORECASE)


def rule(state: StateInline, silent: bool) -> bool:
    if silent or state.src[state.pos] != "<":
        return False
    # A cell has no other way to begin a line.
    end = _script(state) or (state.env["in_cell"] and (_break(state) or _list(state)))
    state.pos = end or state.pos
    return bool(end)


def _script(state: StateInline) -> int:
    """Like the others, returns where the tag ends, or 0."""
    opened = state.env.setdefault("scripts", set())
    if tag := _SCRIPT.match(state.src, state.pos, state.posMax):
        opened.add(tag[1].lower())
        state.push("script", tag[1].lower(), 0).meta["step"] = 1
        return tag.end(1) + 1
    if (tag := _SCRIPT_END.match(state.src, state.pos, state.posMax)) and tag[1].lower() in opened:
        opened.remove(tag[1].lower())
        state.push("script", tag[1].lower(), 0).meta["step"] = -1
        return tag.end()
    return 0


def _break(state: StateInline) -> int:
    if not (tag := _BREAK.match(state.src, state.pos, state.posMax)):
        return 0
    state.push("hardbreak", "br", 0)
    return tag.end()


def _list(state: StateInline) -> int:
    # The last number of each open list; None for bullets.
    lists: list[int | None] = state.env.setdefault("lists", [])
    if tag := _LIST.match(state.src, state.pos, state.posMax):
        lists.append(0 if tag[1].lower() == "ol" else None)
        return tag.end()
    if not lists or not (tag := _IN_LIST.match(state.src, state.pos, state.posMax)):
        return 0
    if tag[1].lower() == "li":
        marker = BULLETS[(len(lists) - 1) % len(BULLETS)]
        if lists[-1] is not None:
            lists[-1] += 1
            marker = f"{lists[-1]}."
        _begin_line(state)
        state.append_pending("\u2003" * (len(lists) - 1) + f"{marker}\u00a0")
    elif tag[1].lower() != "/li":
        lists.pop()
        if not lists and tag.end() < len(state.src) and not _BREAK.match(state.src, tag.end()):
            _begin_line(state)
    return tag.end()


def _begin_line(state: StateInline) -> None:
    if state.pending or (state.tokens and state.tokens[-1].type != "hardbreak"):
        state.push("hardbreak", "br", 0)
