"""Text as the search index holds it: no accents, one letter case, and Chinese a sign a word."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u00ad\u200b-\u200d\ufe0f]")
# Scripts written without spaces: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)
# Letters that Unicode does not take apart.
_STROKED = str.maketrans("øłđı\u2019", "oldi'")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def searchable(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", folded(text)).replace("\0", " ")


def places(text: str, wanted: str) -> list[tuple[int, int]]:
    """Where `wanted` stands in the text, whatever the accents and letter case."""
    if not (wanted := folded(wanted)):
        return []
    if text.isascii():
        return [match.span() for match in re.finditer(re.escape(wanted), text.lower())]
    if wanted not in folded(text):
        return []
    letters = [folded(letter) for letter in text]
    sources = [at for at, letter in enumerate(letters) for _part in letter]
    matches = re.finditer(re.escape(wanted), "".join(letters))
    return [(sources[match.start()], sources[match.end() - 1] + 1) for match in matches]
