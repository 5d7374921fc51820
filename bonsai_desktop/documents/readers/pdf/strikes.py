"""Finds the text that a rule or an annotation strikes out."""

from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.pdf.rules import Parallels, Rule
from bonsai_desktop.documents.readers.pdf.spans import Span, TextLayer


def with_strikes(
    spans: list[Span], rules: Parallels, annotations: Parallels, layer: TextLayer
) -> list[Span]:
    """A span that is struck out in part is split."""
    crossed: dict[Rule, list[Span]] = {}
    for span in spans:
        for rule in _through(span, rules, 0.15, 0.5):
            crossed.setdefault(rule, []).append(span)
    # A chart's grid may cross a label too, but goes on far beyond it.
    strikes = Parallels(
        rule
        for rule, words in crossed.items()
        if min(word.left - word.size for word in words) < rule.start
        and rule.end < max(word.right + word.size for word in words)
    )
    if not strikes.rules and not annotations.rules:
        return spans
    result = []
    for span in spans:
        found = _through(span, strikes, 0.15, 0.5) + _through(span, annotations, -0.1, 0.7)
        parts = layer.letters(span.start, span.end) if found and not layer.has_right_to_left else []
        for part in parts or [span]:
            if any(rule.start < (part.left + part.right) / 2 < rule.end for rule in found):
                part.look |= Look.STRUCK
            result.append(part)
    return result


def _through(span: Span, rules: Parallels, lowest: float, highest: float) -> list[Rule]:
    """The heights are in ems above the baseline."""
    return [
        rule
        for rule in rules.between(span.base - highest * span.size, span.base - lowest * span.size)
        if rule.start < span.right and span.left < rule.end
    ]
