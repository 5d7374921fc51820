"""A reply written again to the person's wish: all of it, or one passage."""

import difflib
import itertools
import re
from dataclasses import dataclass

from bonsai_desktop.system.folding import UNSPACED
from bonsai_desktop.system.i18n import _, gettext_noop

# For the model. They are translated: a small one answers in the language of the request.
SHORTER = gettext_noop("Make it about half as long.")
LONGER = gettext_noop("Make it longer, with more detail.")
SIMPLER = gettext_noop("Use simpler words and shorter sentences.")
MORE_FORMAL = gettext_noop("Make it more formal.")
_WHOLE = gettext_noop(
    "Your draft:\n\n{text}\n\nRewrite the draft in its language. {wish}\n"
    "Answer with the new text alone."
)
_PASSAGE = gettext_noop(
    "Your draft:\n\n{text}\n\nRewrite only this passage of it, in its language:\n\n{passage}\n\n"
    "{wish}\nAnswer with the new passage alone."
)
_WORD = re.compile(r"[^\W_]+")
_PART = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_MOST_WORDS = 2_000
_SHORTEST_REPEAT = 4

Span = tuple[int, int]


@dataclass(frozen=True)
class Revision:
    text: str
    wish: str
    # None for all of the text.
    passage: Span | None = None

    def request(self) -> str:
        """It goes after the question."""
        if not self.passage:
            return _(_WHOLE).format(text=self.text, wish=self.wish)
        return _(_PASSAGE).format(
            text=self.text, passage=self.text[slice(*self.passage)], wish=self.wish
        )

    def applied(self, written: str) -> str:
        if not self.passage:
            return written
        before, after = self.text[: self.passage[0]], self.text[self.passage[1] :]
        return before + _without_repeats(written, before, after).strip() + after


def _without_repeats(written: str, before: str, after: str) -> str:
    """A small model writes the words around the passage too, though it was asked not to."""
    found = list(_PART.finditer(written))
    words = [match[0].casefold() for match in found]
    start = _repeated(words, _PART.findall(before.casefold()))
    end = len(words) - _repeated(words[start:][::-1], _PART.findall(after.casefold())[::-1])
    return written[found[start].start() : found[end - 1].end()] if start < end else written


def _repeated(words: list[str], lead: list[str]) -> int:
    """How many of the first words are the end of `lead` again, more or less."""
    lead = lead[-_MOST_WORDS:]
    blocks = difflib.SequenceMatcher(None, words, lead, False).get_matching_blocks()
    runs = [block for block in blocks if block.size >= min(_SHORTEST_REPEAT, max(2, len(lead)))]
    if not runs or 2 * sum(run.size for run in runs) <= runs[-1].a + len(lead) - runs[-1].b:
        return 0
    return min(len(words), runs[-1].a + len(lead) - runs[-1].b)


def span_in(markdown: str, shown_before: str, selected: str) -> Span | None:
    """Where a selection of the text as shown stands in its Markdown. None if that is not clear."""
    if not 0 < len(words := _WORD.findall(selected)) <= _MOST_WORDS:
        return None
    selected, pattern = selected.strip(), re.compile(r"[\W_]*".join(map(re.escape, words)))
    earlier = len(pattern.findall(shown_before))
    if not (match := next(itertools.islice(pattern.finditer(markdown), earlier, None), None)):
        return None
    start, end = match.span()
    # Half a pair of marks would turn the rest of the reply bold.
    for mark in ("**", "`"):
        if markdown.count(mark, start, end) % 2:
            if markdown.startswith(mark, end):
                end += len(mark)
            elif markdown.endswith(mark, 0, start):
                start -= len(mark)
            else:
                return None
    lead, tail = selected.partition(words[0])[0], selected.rpartition(words[-1])[2]
    is_listed = lead.endswith(" ")
    start -= len(lead) * (markdown.endswith(lead, 0, start) and not is_listed)
    return start, end + len(tail) * markdown.startswith(tail, end)
