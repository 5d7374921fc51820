"""Turns the bytes of a text file into text, whatever its encoding."""

import contextlib
import re

from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

# Those that people save in. With rarer ones allowed, a short text is often taken for one of them.
_ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254
    cp1255 cp1256 cp1257 cp1258 cp874 gb18030 big5 cp932 euc_jp iso2022_jp cp949 koi8-r koi8-u
    cp850 cp852 cp866 iso8859-2 iso8859-5 iso8859-7 mac-roman mac-cyrillic
"""
# Mail programs name a narrower encoding than they use, or one that Python knows by another name.
_MEANT = {
    "cp1252": "iso-8859-1 latin1",
    "cp1254": "iso-8859-9",
    "cp1255": "iso-8859-8-i",
    "cp874": "windows-874 tis-620",
    "cp932": "shift_jis shift-jis x-sjis windows-31j",
    "cp949": "euc-kr ks_c_5601-1987",
    "gb18030": "gb2312 gbk",
    "iso2022_jp_ext": "iso-2022-jp",
}
_LABELS = {label: encoding for encoding, labels in _MEANT.items() for label in labels.split()}
# Windows' numbers for the encodings that Python does not call "cp" and that number.
_CODE_PAGES = {
    **{10000: "mac-roman", 10006: "mac-greek", 10007: "mac-cyrillic", 10029: "mac-latin2"},
    **{20866: "koi8-r", 21866: "koi8-u", 51932: "euc-jp", 51949: "cp949", 54936: "gb18030"},
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
}
DEFAULT_LABELS = ("us-ascii", "utf-8", "iso-8859-1", "windows-1252", "cp1252")
_SAMPLE = 65_536
# Bell, backspace, escape and the end-of-file mark are at home in logs and old files.
_CONTROLS = re.compile(r"[\0-\x06\x0e-\x19]")


def decoded(data: bytes) -> str:
    """Lines end in \\n. Bytes that are no text at all are refused."""
    if not data.strip(b"\0"):
        raise UnreadableFileError(RefusalCause.DAMAGED)
    encoding = "utf-8-sig" if _is_utf8(data) else detected_encoding(data)
    if not encoding or _is_binary(text := data.decode(encoding, "replace").rstrip("\0\x1a")):
        raise UnreadableFileError(RefusalCause.UNKNOWN)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def as_labelled(data: bytes, label: str | None) -> str:
    """In the encoding that a message names, unless the bytes show that it is another."""
    label = (label or "us-ascii").lower()
    # Programs name these by default. Two Chinese signs can look like UTF-8 by chance.
    if label in DEFAULT_LABELS:
        with contextlib.suppress(UnicodeError):
            return data.decode("utf-8-sig")
    with contextlib.suppress(LookupError, ValueError):
        return data.decode(_LABELS.get(label, label))
    return data.decode("utf-8" if _is_utf8(data) else detected_encoding(data) or "utf-8", "replace")


def code_page(number: int) -> str:
    return _CODE_PAGES.get(number, f"cp{number}")


def detected_encoding(data: bytes, among: str = _ENCODINGS) -> str | None:
    import chardet

    allowed = among.split()
    return chardet.detect(data, max_bytes=len(data), include_encodings=allowed)["encoding"]


def _is_utf8(data: bytes) -> bool:
    """chardet takes a coloured log for binary, and UTF-8 with one stray byte for a code page."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    wide = len(text) - len(text.encode("ascii", errors="ignore"))
    return broken <= wide / 10 and not _is_binary(text) and "\x1b$B" not in text


def _is_binary(text: str) -> bool:
    sample = text.rstrip("\0")[:_SAMPLE]
    return len(_CONTROLS.findall(sample)) > max(1, len(sample) / 100)
