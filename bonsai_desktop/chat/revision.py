"""A reply written again to the person's wish: all of it, or one passage."""

import itertools
import re
from dataclasses import dataclass

# These are read by the model.
SHORTER = "Make it about half as long."
LONGER = "Make it longer, with more detail."
SIMPLER = "Use simpler words and shorter sentences."
MORE_FORMAL = "Make it more formal."
_WHOLE = (
    "Your draft:\n\n{text}\n\nRewrite the draft in its language. {wish}\n"
    "Answer with the new text alone."
)
_PASSAGE = (
    "Your draft:\n\n{text}\n\nRewrite only this passage of it, in its language:\n\n{passage}\n\n"
    "{wish}\nAnswer with the new passage alone."
)
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 2_000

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
            return _WHOLE.format(text=self.text, wish=self.wish)
        return _PASSAGE.format(
            text=self.text, passage=self.text[slice(*self.passage)], wish=self.wish
        )

    def applied(self, written: str) -> str:
        if not self.passage:
            return written
        return self.text[: self.passage[0]] + written.strip() + self.text[self.passage[1] :]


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
