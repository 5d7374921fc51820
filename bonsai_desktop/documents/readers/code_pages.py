# ruff: noqa: RUF001
"""Tells which encoding a text without a byte order mark is in.

charset-normalizer often takes a line or two for another script. So each common pair of encoding
and language is tried, and the reading that would surprise its reader least is taken. A cost is
roughly the negative logarithm of a chance.
"""

import codecs
import itertools
import locale
import math
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

_SAMPLE = 2_000
_FOREIGN, _NEVER = 13.0, 30.0
_PUNCTUATION = "\xa0“”„‘’–—…•€£°«»§©®™№±×µ²½·，。、：；？！（）「」『』《》【】・ー～\u3000،؟"
_WITHIN_WORDS = "\xa0’´–—…·\xad"
# Bytes that no narrow encoding puts into text, and that UTF-16 is full of.
_CONTROL = re.compile(rb"[\0-\x06\x0e-\x19]")
# Letters and syllables, the commonest first.
_RUSSIAN = "оеаинтсрвлкмдпуяыьгзбчйхжшюцщэфёъ"
_HAN = (
    "的一是不了在人有我他这這个個们們中来來上大为為和国國地到以说說时時要就出会會可也你对對生能而子"
    "那得于着下自之年过過发發后後作里用道行所然家种事成方多经么去法学學如都同现現当没动面起看定天"
    "分还进好小部其些主样理心她本前开開但因只从想实日月名文件请請谢謝世界公司数數号號元京東"
)
_HANGUL = (
    "이다는의에을고하가지한로를은기서사도리자대어인시수일정나아있해니스들으적전부구제것상보게주만그"
    "라장과소원화동여요세국우성면오내비신경마계공연무었습위문회치개조학중트유용미발관간생했합입업할"
    "안녕감름번호금년월말거데러모없않되된드선분실결재행저방명체식물단터진산영야네까및등울격품확파"
)


class _Reading(NamedTuple):
    encoding: str
    # How much rarer such files are than Western ones.
    rarity: float
    letter_cost: Callable[[str], float]
    latin: bool = False


def _accents(letters: str) -> Callable[[str], float]:
    return lambda letter: 3 + letters.index(letter) * 0.15 if letter in letters else _FOREIGN


def _alphabet(letters: str) -> Callable[[str], float]:
    def cost(letter: str) -> float:
        return 2.2 + 3.6 * letters.index(letter) / len(letters) if letter in letters else _FOREIGN

    return cost


def _has(letter: str, encoding: str, first: int, last: int) -> bool:
    """The East Asian standards put their everyday characters into one range."""
    return first <= int.from_bytes(letter.encode(encoding, errors="ignore")) <= last


def _han(letter: str, everyday: bool) -> float:
    return _FOREIGN + 2 if not everyday else 5.5 if letter in _HAN else 8.3


def _simplified(letter: str) -> float:
    return _han(letter, _has(letter, "gb2312", 0xB0A1, 0xD7F9))


def _traditional(letter: str) -> float:
    return _han(letter, _has(letter, "big5", 0xA440, 0xC67E))


def _japanese(letter: str) -> float:
    if "ぁ" <= letter <= "ヶ" or letter == "々":
        return 4.5
    return 6.0 if "ｦ" <= letter <= "ﾟ" else _han(letter, _has(letter, "cp932", 0x889F, 0x9872))


def _korean(letter: str) -> float:
    if letter in _HANGUL:
        return 5.0
    return 9.5 if _has(letter, "euc_kr", 0xB0A1, 0xC8FE) else _FOREIGN + 2


_WESTERN = ("éàèêçôùâîûëïœ", "üäöß", "óíáéñúüºª", "ãçéáíóõêúàâôºª", "àèòùìé", "åøæäöé", "éëïè")
_CENTRAL = ("łęąóżśćńź", "íáěéřýčžšůúňťď", "áíýéčžšúľťôňäó", "éáöőóüíúű", "čšžćđ", "ăşţîâ")
_READINGS = (
    *(_Reading("cp1252", 0, _accents(letters), latin=True) for letters in _WESTERN),
    # Names from all over, in one list.
    _Reading("cp1252", 3, _accents("éüöäáóíñçèøåãàúêßôëæâïòõîûùìœšžð"), latin=True),
    _Reading("cp1252", 6, _accents("ðáíóþæéúöý"), latin=True),
    *(_Reading("cp1250", 2, _accents(letters), latin=True) for letters in _CENTRAL),
    _Reading("cp1254", 2, _accents("ıüşçğöİâ"), latin=True),
    _Reading("cp1257", 4, _accents("ėšųįžąūčę"), latin=True),
    _Reading("cp1257", 4, _accents("āēīšūņļžķčģ"), latin=True),
    # What the Windows console writes, and Excel on a Mac.
    *(
        _Reading(encoding, 6, _accents(letters), latin=True)
        for encoding in ("cp850", "mac_roman")
        for letters in _WESTERN
    ),
    _Reading("cp1251", 1, _alphabet(_RUSSIAN)),
    _Reading("cp1251", 2, _alphabet("оаниівтерсклудмпязьбгчйхцжюшїєщфґ")),
    _Reading("cp1251", 3, _alphabet("аоеинтрсвлкдпмузјъябгчцшжхњљћфщђйўџ")),
    _Reading("koi8_r", 5, _alphabet(_RUSSIAN)),
    _Reading("cp866", 4, _alphabet(_RUSSIAN)),
    _Reading("cp1253", 3, _alphabet("αοτεινσρκπμυληςάίόέγδήωχύθώφβξζψϊ")),
    _Reading("cp1255", 3, _alphabet("יוהלאמרתבשנעםדכקחפסןגטצזךףץ")),
    _Reading("cp1256", 3, _alphabet("اليمونرتبةعدسفهكقأحجشطصىخإضزثذغئءظآؤپچگکژ")),
    _Reading("cp874", 4, _alphabet("านรอก่เงม้ัยีวลดิทตสะปบคหแพไขุจใชืู็โำ์ึถผซณศญษธภฟฐฉฝ๊ฮๆ")),
    _Reading("gb18030", 1, _simplified),
    _Reading("gb18030", 5, _traditional),
    _Reading("cp932", 1, _japanese),
    _Reading("euc_jp", 5, _japanese),
    _Reading("cp950", 2, _traditional),
    _Reading("cp949", 2, _korean),
)


def utf16(data: bytes) -> str | None:
    """For the start of a file."""
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4 > min(even, odd) * 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    data = data[:_SAMPLE]
    if len(data) % 2 or (not _CONTROL.search(data) and _decoded(data, "utf-8") is not None):
        return None
    cost, encoding = min((_wide_cost(data, name), name) for name in ("utf-16-le", "utf-16-be"))
    if cost > len(data) * 4.6:
        return None
    plain = sum(byte < 0x80 for byte in data)
    narrow = _best(data)[0] + plain * 3.5 + len(_CONTROL.findall(data)) * _FOREIGN
    return encoding if cost < narrow else None


def likeliest(data: bytes) -> str | None:
    """For bytes that are not UTF-8. None if they are not text in any encoding."""
    # Whole words only, so that no character of two bytes is cut.
    words = re.finditer(rb"(?<![^\0-/])[0-\x7f]*+[\x80-\xff][^\0-/]*+[\0-/]?", data)
    different = dict.fromkeys(word[0].rstrip() for word in itertools.islice(words, 100_000))
    sample = b" ".join(different)[:_SAMPLE]
    cost, encoding = _best(sample)
    if cost < 10 + 9 * sum(byte >= 0x80 for byte in sample):
        return encoding
    import charset_normalizer

    rare = charset_normalizer.from_bytes(data).best()
    return rare.encoding if rare else encoding if cost < math.inf else None


def _best(sample: bytes) -> tuple[float, str]:
    own = locale.getencoding().lower().replace("cp936", "gb18030")
    costs = (
        (_cost(sample, each) - 3 * (each.encoding == own), each.encoding) for each in _READINGS
    )
    return min(costs, key=lambda pair: pair[0])


def _decoded(sample: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(sample, len(sample) < _SAMPLE)
    except UnicodeError:
        return None


def _cost(sample: bytes, reading: _Reading) -> float:
    if (text := _decoded(sample, reading.encoding)) is None:
        return math.inf
    text = f"  {text} "
    places = (found.start() for found in re.finditer(r"[^\0-\x7f]", text))
    costs = [_cost_of(text[at - 2 : at + 2], reading) for at in places]
    # Plain letters cost nothing, so neither may those that are the second byte of a character.
    absorbed = sum(byte < 0x80 for byte in sample) - (len(text) - 3 - len(costs))
    return reading.rarity + sum(costs) - 2.5 * absorbed


@cache
def _cost_of(around: str, reading: _Reading) -> float:
    earlier, before, sign, after = list(around)
    kind = unicodedata.category(sign)
    if sign in _PUNCTUATION or kind[0] not in "LM":
        if kind in ("Cc", "Co", "Cn"):
            return _NEVER
        wide = unicodedata.east_asian_width(sign) in "WF"
        stray = before.isalpha() and after.isalpha() and not wide and sign not in _WITHIN_WORDS
        opening = sign in "¿¡" and not before.isalnum()
        stray = stray or (sign in "«„" and before.isalpha())
        return (3.5 if sign in _PUNCTUATION or opening else 9) + 5 * stray
    cost = reading.letter_cost(sign if sign == "İ" else sign.lower())
    if sign.isupper():
        cost += 8 if before.islower() or (before.isupper() and after.islower()) else 0.7
    elif sign.islower() and sign != "ß":
        shouted = after.isupper() or (before.isupper() and earlier.isupper())
        cost += 4 * shouted
    if sign < "\u3000" and (before.isdigit() or after.isdigit() or after in "@[\\^`{|~"):
        cost += 3
    latin_beside = sum(each.isascii() and each.isalpha() for each in (before, after))
    if reading.latin:
        # Accented letters stand among plain ones.
        return cost + 3 * (not latin_beside and (before.isalpha() or after.isalpha()))
    if sign in "ςםןךףץة":
        # These forms end a word.
        return cost + (8 if after.isalpha() else -2)
    return cost + latin_beside * (3 if sign >= "\u3000" else 6)


def _wide_cost(sample: bytes, encoding: str) -> float:
    text = _decoded(sample, encoding)
    return math.inf if text is None else sum(map(_cost_in_any_language, text))


@cache
def _cost_in_any_language(sign: str) -> float:
    if sign in "\t\r\n" or sign in _PUNCTUATION or (sign.isascii() and sign.isprintable()):
        return 3.0
    if not sign.isprintable():
        return _NEVER
    return min(reading.letter_cost(sign.lower()) for reading in _READINGS)
