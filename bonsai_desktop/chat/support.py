"""Which passages, and which of their sentences, a reply's words come from.

Small models cite the wrong number, or none. This goes by shared words, so it needs no model.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.citations import citations
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import Message
from bonsai_desktop.documents.index.terms import filler_words, words_of

# A word counts 1 and a number 2, divided by how many of the texts have it.
LEAST_SUPPORT = 2.0
# Of the best one's support.
LEAST_SHARE = 0.6
# Of a long reply, only so many characters are compared.
_COMPARED = 4_000
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。\uff01\uff1f]|\|(?=\n)|(?=\n\n)|$)", re.DOTALL)
_NUMBERS = re.compile(r"\[[\d,; -]+]")


def supporting(text: str, sources: Sequence[Source]) -> list[Source]:
    """The best first."""
    return [sources[at] for at in _best(text, [source.excerpt for source in sources])]


def listed_under(reply: Message) -> list[Source]:
    """Those that support it and are not cited. If it cites none, all that it was given."""
    given = reply.citable.sources
    cited = {given[n - 1] for each in citations(reply.text, len(given)) for n in each.numbers}
    best = [*supporting(reply.text, given), *reply.attributed]
    return [
        source for source in dict.fromkeys([*best, *given * (not cited)]) if source not in cited
    ]


def pinpointed(source: Source, text: str) -> Source:
    """Cut down to the sentences that the reply draws on, if that can be told."""
    if not source.end:
        return source
    passage = source.excerpt[source.start - source.end :]
    sentences = [*_SENTENCE.finditer(passage)]
    if not (best := _best(text, [sentence[0] for sentence in sentences])):
        return source
    start, end = sentences[min(best)].start(), sentences[max(best)].end()
    first = source.start + start
    return replace(source, excerpt=passage[start:end], start=first, end=first + end - start)


def _best(text: str, candidates: Sequence[str]) -> list[int]:
    said = set(words_of(_NUMBERS.sub(" ", text[:_COMPARED]))) - filler_words()
    shared = [said.intersection(words_of(candidate)) for candidate in candidates]
    counts = Counter(word for words in shared for word in words)
    scores = [sum((1 + word.isdigit()) / counts[word] for word in words) for words in shared]
    least = max(LEAST_SUPPORT, LEAST_SHARE * max(scores, default=0))
    return sorted((at for at, s in enumerate(scores) if s >= least), key=lambda at: -scores[at])
