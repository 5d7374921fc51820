"""Tells the stars and underscores of emphasis from those of sums, patterns and names."""

import re
import unicodedata

from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.rules_inline.state_inline import Delimiter

_MARKS = re.compile(r"\*+|_+|~+")
# Stars that unpack or point: *args, f(*rest) and int *p;
OF_CODE = (
    r"(?:\*{1,2}(?=(?:args|argv|kwargs|kwds|kw)\b(?![:.]?\*))"
    r"|(?<=\()\*{1,2}(?=\w[^*()]{0,200}+\))"
    r"|(?:(?<=\bint )|(?<=\bchar )|(?<=\bvoid ))\*{1,2}(?=\w++(?:[,;)(\[]| =)))"
)
# Stars between a space and a word, which need none of the checks below.
_USUAL = re.compile(rf"(?<!\S)(?!{OF_CODE})\*++\w|(?<=\w)\*++(?!\S)")
# Of the scripts that put spaces between words, so that a mark within a word is unusual.
_LETTER = r"(?![\u0590-\u1dff\u2e80-\uffff])[^\W\d_]"
_FACTOR = re.compile(rf"{_LETTER}|[\d)\]}}\\]")
# What else a single star may multiply or repeat, as in 5%*2, n!*2 and .*
_BEFORE_ONE_STAR = "%!.|"
_NEVER_EMPHASIS = re.compile(
    "|".join(
        (
            rf"(?<!\w){OF_CODE}",
            r"(?<!\w)__(?:[a-z\d_]+|[A-Z\d_]+)__(?!\w)",  # __init__, __FILE__
            r"_{3,}+(?!\w)",  # A blank to fill in
            r"(?<=\d)\*+(?=\d)|(?<=\d[°'\"€£$])\*(?=\d)",
            r"\*+(?=\)\w)",  # (char*)p
            r"(?<=[(\[])\*{1,2}(?=[)\]])",  # COUNT(*)
            r"(?<=/)\*{1,2}(?=/)|(?<!\w)\*\*(?=/\*(?!\*))",  # src/**/app
            r"(?<![^\s/\\(\"'])\*(?:\.\*|(?=\.\w))",  # *.py
            r"(?<=\w)\*(?=\d)",  # 3米*4米
            r"(?<=\w)\*\w(?:\*\w)+",  # 长*宽*高
        )
    )
)
# After a factor, and before the next one.
_OPERATOR = re.compile(
    rf"(?<={_FACTOR.pattern}|[{_BEFORE_ONE_STAR}])\*(?:[^\W_]|\(|-\d)|(?<={_FACTOR.pattern})\*\*\d"
)
# Hyper**T**ext and 1)**First step**, but not a**b**c.
_BOLD_IN_WORD = re.compile(rf"(?<={_LETTER}{_LETTER})\*\*(?:{_LETTER})++\*\*|\*\*[A-Z][a-z]")
# *n*th and **2**x
_WORD_PART = re.compile(r"(?<![^\s(\"'/-])(\*{1,3})\w+\1(?!\w*\*)")
_LONGEST_WORD = 30


def rule(state: StateInline, silent: bool) -> bool:
    text, start, known = state.src, state.pos, len(state.delimiters)
    if silent or text[start] not in "*_~":
        return False
    if _USUAL.match(text, start):
        return emphasis.tokenize(state, silent)
    if not (marks := _MARKS.match(text, start, state.posMax)):
        return False
    if literal := _NEVER_EMPHASIS.match(text, start, state.posMax):
        state.append_pending(literal[0])
        state.pos = literal.end()
        return True
    if not (emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)):
        return False
    for delimiter in state.delimiters[known:]:
        delimiter.open = _opens(marks, delimiter.open)
        delimiter.close = _closes(marks, delimiter.close)
    return True


def keep_unequal_apart(state: StateInline) -> None:
    """One star never pairs with two: in **use *args here** it is no emphasis."""
    stars = [mark for mark in state.delimiters if mark.marker == ord("*")]
    if any(mark.length > 2 for mark in stars):
        # Three stars may rightly pair with one and with two.
        return
    waiting: dict[int, list[Delimiter]] = {1: [], 2: []}
    for mark in stars:
        own, others = waiting[mark.length], waiting[3 - mark.length]
        # Past two that are still open, as in *xs and **opts of a 5* app, one star closes nothing.
        barred = mark.length == 1 and own and others and others[-1].token > own[-1].token
        # The two stars of one run do not close each other.
        if mark.close and own and own[-1].token != mark.token - 1 and not barred:
            opener = own.pop()
            while others and others[-1].token > opener.token:
                others.pop().open = False
        else:
            mark.close = False
            own += [mark] * mark.open


def _opens(marks: re.Match[str], in_commonmark: bool) -> bool:
    before, after = _neighbours(marks)
    if _is_unspaced(marks):
        return in_commonmark or (before.isalnum() and not after.isspace())
    if marks[0] == "*" and (before in _BEFORE_ONE_STAR or after == "/"):
        return False
    if marks[0][0] != "~" and _FACTOR.match(before):
        return bool(_BOLD_IN_WORD.match(marks.string, marks.pos))
    return in_commonmark


def _closes(marks: re.Match[str], in_commonmark: bool) -> bool:
    before, after = _neighbours(marks)
    if _is_unspaced(marks) or (marks[0] == "**" and before == ":"):
        return in_commonmark or (after.isalnum() and not before.isspace())
    if _OPERATOR.match(marks.string, marks.start()):
        near = max(0, marks.start() - _LONGEST_WORD), marks.end() + _LONGEST_WORD
        return any(part.end() == marks.end() for part in _WORD_PART.finditer(marks.string, *near))
    return in_commonmark


def _neighbours(marks: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = marks.string, marks.span()
    return text[max(0, start - 1) : start] or " ", text[end : end + 1] or " "


def _is_unspaced(marks: re.Match[str]) -> bool:
    """CommonMark wants a space beside punctuation in bold, and Chinese and Japanese have none."""
    widths = map(unicodedata.east_asian_width, _neighbours(marks))
    return marks[0][0] != "_" and any(width in "WF" for width in widths)
