"""Arabic and Hebrew, from the order in which they are drawn to that in which they are read."""

import re

_LETTERS = r"\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_LATIN = rf"[^\W\d_{_LETTERS}]"
_LEFT_TO_RIGHT = re.compile(_LATIN)
_NUMBER = r"[$€£₪]?\d+(?:[.,:/\-\u066b\u066c]\d+)*%?"
# What keeps its own direction within a line of the other.
_LATIN_RUN = re.compile(
    rf"(?:\d[\d.]*)?{_LATIN}(?:[^{_LETTERS}]*{_LATIN})?(?:[ .\-]?\d+)*|{_NUMBER}"
)
_RIGHT_TO_LEFT_RUN = re.compile(rf"[{_LETTERS}](?:(?:(?!{_LATIN}).)*[{_LETTERS}])?")
_BRACKET = re.compile(r"[()[\]{}]")
_PAIRS = {sign: pair for pair in ("()", "[]", "{}") for sign in pair}


def reads_from_right(text: str) -> bool:
    return len(RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def logical(drawn: str, from_right: bool) -> str:
    if not from_right:
        return _RIGHT_TO_LEFT_RUN.sub(lambda run: logical(run[0], from_right=True), drawn)
    pieces, end = [], 0
    for run in _LATIN_RUN.finditer(drawn):
        pieces += [drawn[end : run.start()][::-1], run[0]]
        end = run.end()
    return _BRACKET.sub(_facing, "".join(reversed([*pieces, drawn[end:][::-1]])))


def _facing(bracket: re.Match[str]) -> str:
    """Programs and PDFium each mirror some brackets, so only its neighbours tell which it is."""
    before, after = bracket.string[: bracket.start()], bracket.string[bracket.end() :]
    inside = len(_BRACKET.findall(before)) % 2
    starts, ends = not before[-1:].strip(), not after[:1].isalnum()
    return _PAIRS[bracket[0]][inside if starts == ends else ends]
