"""Turns the bytes of a text file into text, whatever its encoding."""

import codecs
import re

from bonsai_desktop.documents.readers import code_pages
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE = 65_536
# Bell, backspace, escape and the end-of-file mark are at home in logs and old files.
_CONTROLS = re.compile(r"[\0-\x06\x0e-\x19]")
_DECLARED = re.compile(
    rb"""(?:<meta[^>]*charset|<\?xml[^>]*encoding|^#.*coding)\s*[=:]\s*["']?([\w-]+)""",
    re.IGNORECASE | re.MULTILINE,
)


def decoded(data: bytes) -> str:
    """Lines end in \\n. Bytes that are no text at all are refused."""
    if not data.strip(b"\0"):
        raise UnreadableFileError(RefusalCause.DAMAGED)
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    text = data.decode(marked or code_pages.utf16(data[:_SAMPLE]) or _narrow(data), "replace")
    text = text.rstrip("\0\x1a")
    _refuse_binary(text)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _narrow(data: bytes) -> str:
    if data.isascii():
        return "iso2022_jp" if b"\x1b$B" in data else "utf-8"
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    wide = len(text) - len(text.encode("ascii", errors="ignore"))
    # A log that was cut off, or has a stray byte, is UTF-8 still.
    if broken <= wide / 10:
        return "utf-8"
    _refuse_binary(text)
    if encoding := _declared(data) or code_pages.likeliest(data):
        return encoding
    raise UnreadableFileError(RefusalCause.UNKNOWN)


def _refuse_binary(text: str) -> None:
    sample = text.rstrip("\0")[:_SAMPLE]
    if len(_CONTROLS.findall(sample)) > max(1, len(sample) / 100):
        raise UnreadableFileError(RefusalCause.UNKNOWN)


def _declared(data: bytes) -> str | None:
    if not (found := _DECLARED.search(data, 0, 2_048)):
        return None
    try:
        name = codecs.lookup(found[1].decode()).name
        # As in a browser: what calls itself by the older name uses the larger set.
        name = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}.get(name, name)
        data.decode(name)
    except (LookupError, ValueError):
        return None
    return None if name.startswith("utf") else name
