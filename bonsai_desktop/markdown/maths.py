"""Tells TeX between dollars or escaped brackets from prices and shell variables.

Every search ends at the next mark of its own kind, so any number of them costs linear time.
"""

import itertools
import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from bonsai_desktop.markdown.pieces import Run, Style

# A longer formula is shown as it was written.
MOST_CHARACTERS = 4_000
MOST_LINES = 100
# In a parse's `env`: the first line of a formula that the text ends inside.
UNDECIDED = "undecided_formula"
# Stands for a formula's bar while a table's row is cut into cells.
HIDDEN_BAR = "\ufdd2"

_DISPLAYED = Style.MATHS | Style.DISPLAYED
_WITHIN_DOLLARS = r"(?:[^$\\`\n]|\\.)"
_WITHIN_TWO_DOLLARS = r"(?:[^$\\`]|\\[\s\S]|\$(?!\$))"
_WITHIN_BRACKETS = r"(?:[^\\`]|\\[^\[\]])"
_WITHIN_PARENTHESES = r"(?:[^\\`]|\\[^()])"
_FORMULAS = {
    "$$": (re.compile(rf"\$\$({_WITHIN_TWO_DOLLARS}++)\$\$"), _DISPLAYED),
    "\\[": (re.compile(rf"\\\[({_WITHIN_BRACKETS}++)\\\]"), _DISPLAYED),
    "\\(": (re.compile(rf"\\\(({_WITHIN_PARENTHESES}++)\\\)"), Style.MATHS),
    "$": (re.compile(rf"\$({_WITHIN_DOLLARS}++)\$"), Style.MATHS),
}
_ENVIRONMENT = (
    r"\{(?:equation|displaymath|(?:fl)?align(?:ed)?(?:at)?|gather(?:ed)?|multline|eqnarray|split"
    r"|d?cases|array|[pbBvV]?matrix)\*?\}"
)
# Models also write these with no dollars around them.
_BARE_OPENER = re.compile(rf"\\begin{_ENVIRONMENT}|\\(?:boxed|ce)\{{")
_BARE_ENVIRONMENT = re.compile(rf"\\begin({_ENVIRONMENT})((?:(?!\\(?:begin|end)\1)[^`])++)\\end\1")
_BRACE = re.compile(r"\\.|[{}`]")
_DEEPEST_BRACES = 12
_MARK = re.compile(rf"`[^`]*`|{_BARE_OPENER.pattern}|\\end{_ENVIRONMENT}|\\.|\$\$?")
_ROW_MARK = re.compile(rf"(?<!`)(`++).+?(?<!`)\1(?!`)|{_BARE_OPENER.pattern}|\\.|\$\$?")
# What may be the start of a bare formula's name.
_HALF_COMMAND = re.compile(r"\\(?:(?:b|c|bo|box|boxed?|ce|be|beg|begin?|begin\{[a-zA-Z*]*))?\Z")
_HALVES = {
    "$$": re.compile(rf"{_WITHIN_TWO_DOLLARS}*+\\?\Z"),
    "\\[": re.compile(rf"{_WITHIN_BRACKETS}*+\\?\Z"),
    "\\(": re.compile(rf"{_WITHIN_PARENTHESES}*+\\?\Z"),
    "$": re.compile(rf"{_WITHIN_DOLLARS}*+\\?\Z"),
}
_WORD = re.compile(
    r"(?<![a-zA-Z])(?!(?:sin|cos|tan|log|exp|lim|max|min|mod|det|gcd)\b)"
    r"(?:[A-Za-z][a-z]{2}|(?:or|to|is|in|of|vs)\b)|[\u0400-\u1cff\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"
)
_SIGN = re.compile(r"[\\^=<>+]|_[{\d]|\b[A-Za-z]_")
_AMOUNT_THEN_WORD = re.compile(r"\d[\d.,]*[kKM]?[*)]*[.,;:!?]?\s+\(?[A-Za-z]{2,}\s")
_GOES_ON = re.compile(r"(?!(?:th|st|nd|rd|s)\b|[tnr]\Z)[A-Za-z\d{]")
# The dollar of \\server\c$\folder closes nothing.
_SHARE = re.compile(r"\\\\[\w.-]+\\\w+\Z")
_SIGN_BY_NAME = (
    r"\\(?:cdot|times|div|pm|[lgn]eq?|approx|equiv|to|implies|iff|[A-Za-z]{0,14}arrow)\b"
)
# A line that ends or begins so is only a part of one statement.
_UNFINISHED = re.compile(
    r"(?:[-+*/=<>&(\[{^_]|\\\\(?:\[[^\[\]]*\])?|\\begin(?:\{[^{}]*\})+|\\hline|\\q?quad"
    rf"|{_SIGN_BY_NAME})\Z"
)
_CONTINUED = re.compile(
    rf"[-+*/=<>&)\]{{}}^_,.]|\\[\\,;]|\\(?:end|right|tag|label|hline|q?quad)\b|{_SIGN_BY_NAME}"
)
_RELATION = re.compile(r"[=<>]|\\(?:[lgn]eq?|approx|equiv)\b")
_GROUPING = re.compile(r"(\{|\\left\b)|(\}|\\right\b)|\\.")
_NOTE = re.compile(r"\d+(?:, ?\d+)*|[A-Za-z ]{3,}")
# A heading, or a line with a formula of its own, bold text or a sentence.
_NO_TEX = re.compile(
    r"#|[^{]*?(?:(?<![\\$])\$(?!\$)|\*\*|[\u3001\u3002\uff0c]"
    r"|(?<![\\\w])[^\W\d_]{3,}+(?:,? [^\W\d_]++){2})"
)


def formula_at(text: str, at: int) -> tuple[Run, int] | None:
    """The formula that starts there, and where it ends."""
    opener = text[at : at + 2] if text[at : at + 2] in _FORMULAS else text[at]
    if opener in _FORMULAS:
        pattern, style = _FORMULAS[opener]
        match = pattern.match(text, at)
        if not match or not (tex := match[1].strip()) or not _is_maths(opener, match):
            return None
        end = match.end()
    elif end := _end_of_bare_formula(text, at):
        tex, style = text[at:end], _DISPLAYED if text.startswith("\\begin", at) else Style.MATHS
    else:
        return None
    if len(tex) > MOST_CHARACTERS:
        return Run(text[at:end], Style.CODE), end
    lines = [line.strip() for line in tex.split("\n")]
    return Run(
        "\n".join(_broken(lines) if style == _DISPLAYED else filter(None, lines)), style
    ), end


def inline_rule(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    found = formula_at(state.src, state.pos)
    if not found or found[1] > state.posMax:
        if not state.src.startswith("$$", state.pos, state.posMax):
            return False
        # Its second dollar opens nothing either.
        state.append_pending("" if silent else "$$")
        state.pos += 2
        return True
    if not silent:
        state.push("formula", "", 0).meta["run"] = found[0]
    state.pos = found[1]
    return True


def block_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps a formula's lines in one paragraph, though they may look like a list or a heading."""
    first = line_at(state, start)
    if state.is_code_block(start) or not (opened := _left_open(first)):
        return False
    opener, leads = opened[0], opened.start() == 0
    least, closer = min(state.blkIndent, state.sCount[start]), _closer(opener)
    # Blank lines are allowed only where nothing stands before the opener.
    spaced = False
    for number in range(start + 1, min(end, start + MOST_LINES)):
        if not (line := line_at(state, number)) and leads:
            spaced = True
            continue
        if not line or state.sCount[number] < least or line.startswith(("```", "~~~")):
            return False
        if spaced and _NO_TEX.match(line):
            return False
        marks = (mark for mark in _MARK.finditer(line) if mark[0] in (opener, closer))
        if not (mark := next(marks, None)):
            continue
        before = line[: mark.start()].rstrip()
        if mark[0] != closer or not (leads or not before or before.endswith("}")):
            return False
        if not silent:
            state.line = number + 1
            state.push("paragraph_open", "p", 1).map = [start, state.line]
            text = "\n".join(line_at(state, each) for each in range(start, state.line))
            state.push("inline", "", 0).content = text
            state.push("paragraph_close", "p", -1)
        return True
    if end == len(state.bMarks) - 1 and end < start + MOST_LINES:
        state.env[UNDECIDED] = min(start, state.env.get(UNDECIDED, start))
    return False


def before_open_formula(line: str) -> str:
    """The line without a displayed formula that it leaves open."""
    opened = _left_open(line)
    return line[: opened.start()] if opened else line


def masked(line: str) -> str:
    """With as many letters in place of each formula, and cut before one that is half written."""
    parts, done, at = [], 0, 0
    # What follows a backtick that is still open is code.
    end = line.rfind("`") if line.count("`") % 2 else len(line)
    while mark := _MARK.search(line, at, end):
        at = mark.end()
        if found := formula_at(line, mark.start()):
            parts += [line[done : mark.start()], "x" * (found[1] - mark.start())]
            at = done = found[1]
        elif _may_become_maths(line, mark):
            return "".join(parts) + line[done : mark.start()]
    return "".join(parts) + _HALF_COMMAND.sub("", line[done:])


def with_bars_hidden(source: str, *, doubtful: bool = False) -> str:
    """Of a table's row: models write |x|, P(A|B) and `a|b` without escaping the bars.

    If `doubtful`, also between dollars that may be those of two prices.
    """
    parts, done, at = [], 0, 0
    while mark := _ROW_MARK.search(source, at):
        at = mark.end()
        if mark[1]:
            parts += [source[done : mark.start()], re.sub(r"\\?\|", HIDDEN_BAR, mark[0])]
            done = at
        elif found := formula_at(source, mark.start()):
            inside = source[at : found[1] - len(mark[0])]
            likely = inside == inside.strip() and re.search("[A-Za-z]", inside)
            if likely or doubtful or mark[0][0] == "\\":
                parts += [source[done:at], source[at : found[1]].replace("|", HIDDEN_BAR)]
                at = done = found[1]
    return "".join(parts) + source[done:]


def line_at(state: StateBlock, number: int) -> str:
    """Without its indent, and the marks of the lists and quotes around it."""
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _broken(lines: list[str]) -> list[str]:
    """TeX would run two statements together that a model set on lines of their own."""
    kept, depth = lines[:1], 0
    for before, line in itertools.pairwise(lines):
        depth += sum(bool(opens) - bool(closes) for opens, closes in _GROUPING.findall(before))
        if not line:
            continue
        apart = not before or (_RELATION.search(before) and _RELATION.search(line))
        if apart and not (depth or _UNFINISHED.search(kept[-1]) or _CONTINUED.match(line)):
            kept[-1] += r" \\"
        kept.append(line)
    return kept


def _end_of_bare_formula(text: str, at: int) -> int:
    """0 if none starts there. Empty braces, or words between two commands, only mention them."""
    if not (opener := _BARE_OPENER.match(text, at)):
        return 0
    if opener[0].endswith("}"):
        match = _BARE_ENVIRONMENT.match(text, at)
        return match.end() if match and match[2].strip(" .…") and not _is_mention(match[2]) else 0
    depth = 0
    for brace in _BRACE.finditer(text, opener.end() - 1, at + MOST_CHARACTERS):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if brace[0] == "`" or depth > _DEEPEST_BRACES:
            break
        if not depth:
            return brace.end() if brace.start() > opener.end() else 0
    return 0


def _is_mention(inside: str) -> bool:
    return "&" not in inside and _is_prose(inside)


def _closer(opener: str) -> str:
    """Of a formula that may span lines; else nothing."""
    if opener.startswith("\\begin"):
        return opener.replace("begin", "end")
    return {"$$": "$$", "\\[": "\\]"}.get(opener, "")


def _is_maths(opener: str, match: re.Match[str]) -> bool:
    text, inside = match.string, match[1]
    if opener == "\\[":
        # Markdown's own way to write [1] or [note].
        return not _NOTE.fullmatch(inside)
    if opener != "$":
        return opener == "\\(" or not _is_prose(inside)
    if inside[0].isspace() != inside[-1].isspace() or _is_prose(inside):
        return False
    if text.startswith("\\", match.end()) and _SHARE.search(inside):
        return False
    if inside[0] in "\\^_":
        return True
    before = text[max(0, match.start() - 1) : match.start()]
    if (before.isascii() and before.isalnum()) or _GOES_ON.match(text, match.end()):
        return False
    if inside[0] == "(" and text.startswith("(", match.end()):
        return False
    tex = inside.strip()
    # Between two spaced dollars, as in "$ 5 + $ 3", an operator at the edge means money.
    spaced_money = inside[0].isspace() and bool({tex[0], tex[-1]} & set("+=/,*") or tex[-1] == "-")
    return not spaced_money and not _AMOUNT_THEN_WORD.match(inside) and tex[0] not in ",.;)*"


def _is_prose(inside: str) -> bool:
    return (
        not _SIGN.search(inside)
        and bool(_WORD.search(inside))
        and (" " in inside or not inside.isascii())
    )


def _may_become_maths(line: str, mark: re.Match[str]) -> bool:
    if _BARE_OPENER.match(mark[0]):
        rest = line[mark.end() :]
        return not rest.startswith("}") and not _NO_TEX.match(rest)
    half = _HALVES[mark[0]].match(line, mark.end()) if mark[0] in _HALVES else None
    if not half:
        return False
    inside = half[0]
    is_text = _is_prose(inside) or _AMOUNT_THEN_WORD.match(inside)
    return mark[0][0] == "\\" or "\\" in inside or not is_text


def _left_open(line: str) -> re.Match[str] | None:
    """The opener of a formula that starts or ends the line, and goes on in the next."""
    if "$$" not in line and "\\[" not in line and "\\begin" not in line:
        return None
    opened = None
    for mark in _MARK.finditer(line):
        if opened and mark[0] == _closer(opened[0]):
            opened = None
        elif not opened and _closer(mark[0]):
            opened = mark
    if not opened:
        return None
    rest = line[opened.end() :].strip()
    leads = not line[: opened.start()].strip() and not _is_prose(rest)
    return opened if leads or not rest or rest.startswith("\\begin") else None
