r"""Turns the simple uses of mhchem's \ce{} into plain TeX."""

import re

_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_FORMULA = re.compile(rf"\\ce\s*\{{((?:[^{{}}]|{_BRACED})*)\}}")
_ARROWS = {
    "<=>>": r"\rightleftharpoons",
    "<<=>": r"\rightleftharpoons",
    "<-->": r"\rightleftarrows",
    "<=>": r"\rightleftharpoons",
    "<->": r"\leftrightarrow",
    "->": r"\longrightarrow",
    "<-": r"\longleftarrow",
}
_PART = re.compile(
    "|".join(
        (
            rf"(?P<arrow>{'|'.join(_ARROWS)})(?:\[(?P<above>[^\]]*)\])?(?:\[(?P<below>[^\]]*)\])?",
            r"(?<!\S)(?P<alone>[v^])(?!\S)",
            rf"(?P<script>[_^])(?P<scripted>{_BRACED}|\d*[+-](?![>\w])|\d+|\w)",
            r"(?<=[A-Za-z)\]])(?P<count>\d+)",
            r"(?<=[\w)\]])(?P<charge>\+|-(?!>))(?=$|[\s)\]]|\((?:aq|s|l|g)\))",
            r"(?<=[\w)\]])(?P<bond>[-=#](?!>))",
            r"(?P<dot>\*|(?<=\w)\.(?=\d*[A-Z]))",
            rf"(?P<tex>\\[A-Za-z]+(?:{_BRACED})* ?)",
            r"(?P<letters>[A-Za-z]+)",
            r"(?<=[\w)\]])(?P<space> +)(?=[A-Za-z\d(])",
        )
    )
)
_SIGNS = {"v": r"\downarrow ", "^": r"\uparrow ", "-": "{-}", "=": "{=}", "#": r"{\equiv}"}


def with_chemistry_spelt_out(tex: str) -> str:
    return _FORMULA.sub(lambda formula: f"{{{_spelt_out(formula[1])}}}", tex)


def _spelt_out(formula: str) -> str:
    return _PART.sub(_part, formula)


def _part(part: re.Match[str]) -> str:
    if part["arrow"]:
        tex = _ARROWS[part["arrow"]]
        for command, note in (("overset", part["above"]), ("underset", part["below"])):
            tex = rf"\{command}{{{_spelt_out(note)}}}{{{tex}}}" if note else tex
        return rf"\;{tex}\;"
    if part["script"]:
        # Before an element, as an isotope's numbers are, it needs something to stand on.
        base = "{}" * (not part.string[: part.start()][-1:].strip())
        return f"{base}{part['script']}{{{part['scripted']}}}"
    forms = {
        "count": f"_{{{part[0]}}}",
        "charge": f"^{{{part[0]}}}",
        "dot": r"\cdot ",
        "letters": rf"\mathrm{{{part[0]}}}",
        "space": r"\,",
    }
    return forms.get(part.lastgroup or "") or _SIGNS.get(part[0], part[0])
