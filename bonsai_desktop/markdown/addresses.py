"""Web addresses and Windows paths, whose signs are not Markdown's."""

import re

from markdown_it.rules_inline import StateInline, link

from bonsai_desktop.markdown import maths

_OPENABLE = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
# Chinese punctuation follows an address without a space.
_ENDS = r"\s<>`\"“”\u3000-\u303f\uff00-\uff65"
_SCHEME = re.compile(r"(?<![A-Za-z\d])https?\Z")
_IN_ADDRESS = rf"(?!\*\*)[^{_ENDS}()\[\]]"
_AFTER_SCHEME = re.compile(
    rf"://(?:{_IN_ADDRESS}|\((?:{_IN_ADDRESS})*+\)|\[(?:{_IN_ADDRESS})*+\])++"
)
_CITATION = re.compile(r"\[\d{1,3}(?:[,\u2013-] ?\d{1,3})*\]")
# A source's number, whatever follows it, and a call such as steps[i]().
_NO_LINK = re.compile(rf"{_CITATION.pattern}|\[[^\[\]]*\]\(\s*\)")
_ESCAPE = re.compile(r"\\([_*~&#()])")

# C:, %APPDATA%, ., .. and ~
_ROOT = re.compile(r"(?:(?<!\w)[A-Za-z]:|%\w+%|(?<![\w.])\.{1,2}|(?<!\S)~)\Z", re.ASCII)
_LONGEST_ROOT = 24
_PRICE = re.compile(r"\\\$\d")
# Markdown never escapes a letter. Or \\server, or folder\.hidden
_PATH_START = re.compile(r"\\[^\W_]|(?<![^\s(\"'*])\\\\[\w.?]|(?<=[^\W\d])\\\.\w")
_IN_NAME = rf"(?!\*[* ])[^{_ENDS}\\|:$]"
# Of up to four words.
_NAME = rf"\$?(?:{_IN_NAME})*+(?: (?![*_~])(?:{_IN_NAME})++){{0,3}}\$?"
_FOLDER = re.compile(rf"\\(?:\*\*|\w:|<(?!br)[\w -]+>|{_NAME})(?=\\)")


def is_openable(address: str) -> bool:
    return bool(_OPENABLE.match(address))


def link_rule(state: StateInline, silent: bool) -> bool:
    return not _NO_LINK.match(state.src, state.pos) and link(state, silent)


def bare_address_rule(state: StateInline, silent: bool) -> bool:
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    scheme = _SCHEME.search(state.pending[-6:])
    if not scheme or not (found := _AFTER_SCHEME.match(state.src, state.pos, state.posMax)):
        return False
    rest = found[0]
    if "?" not in rest and (citation := _CITATION.search(rest)):
        rest = rest[: citation.start()]
    # An underscore at the end may close emphasis, if there is any.
    rest = rest.rstrip(".,;:!?'*~\\" + "_" * bool(state.delimiters))
    if rest == "://":
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("address", "", 0).content = scheme[0] + _ESCAPE.sub(r"\1", rest)
    state.pos += len(rest)
    return True


def path_rule(state: StateInline, silent: bool) -> bool:
    """Takes a path from its first backslash to its last."""
    text, start = state.src, state.pos
    if text[start] != "\\" or _PRICE.match(text, start):
        return False
    has_root = _ROOT.search(text, max(0, start - _LONGEST_ROOT), start)
    if not (has_root or _PATH_START.match(text, start)):
        return False
    last = start
    while (folder := _FOLDER.match(text, last, state.posMax)) and not maths.formula_at(
        text, folder.end()
    ):
        last = folder.end()
    state.append_pending("" if silent else text[start : last + 1])
    state.pos = last + 1
    return True
