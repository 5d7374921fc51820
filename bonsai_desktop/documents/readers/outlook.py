"""Outlook's .msg: a message as numbered properties in Office's old container."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import compressed_rtf

from bonsai_desktop.documents.readers import mail, rtf
from bonsai_desktop.documents.readers.document import Document
from bonsai_desktop.documents.readers.nesting import Container, unless_blank
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.text import as_labelled, code_page

# The numbers of properties, from Microsoft's MS-OXPROPS.
_CLASS, _SUBJECT, _SENT, _DELIVERED = 0x001A, 0x0037, 0x0039, 0x0E06
_TEXT, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_HTML_CODE_PAGE, _CODE_PAGE = 0x3FDE, 0x3FFD
_RECIPIENT_KIND, _ATTACHED, _ATTACH_METHOD = 0x0C15, 0x3701, 0x3705
_FILE_NAMES = (0x3707, 0x3704, 0x3001)
# A person's name, then the places where the address may be.
_AUTHOR, _SENDER = (0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F)
_RECIPIENT = (0x3001, 0x39FE, 0x3003)
_LISTS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}
_LOCATION, _START, _END = 0x8208, 0x820D, 0x820E
_BY_REFERENCE, _EMBEDDED_MESSAGE = (2, 3, 4, 7), 5
# Their content is in fields that are not read.
_NOT_MAIL = ("ipm.contact", "ipm.distlist", "ipm.task", "ipm.activity")
# The bytes before the properties: of the file's message, of one within it, and of other items.
_TOP, _INNER, _ITEM = 32, 24, 8


class _Item:
    """A message, a recipient or an attachment."""

    def __init__(self, file: Any, entry: Any, header: int, encoding: str | None = None) -> None:
        self.file, self._entries = file, {kid.name.lower(): kid for kid in entry.kids}
        table = self._stream("__properties_version1.0")[header:]
        rows = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        # A 32-bit value is followed by any four bytes.
        self.numbers = {key: n & 0xFFFFFFFF if kind == 3 else n for kind, key, n in rows}
        page = self.numbers.get(_CODE_PAGE) or self.numbers.get(_HTML_CODE_PAGE)
        self._encoding = code_page(page) if page else encoding

    def data(self, key: int, kind: str = "0102") -> bytes:
        return self._stream(f"__substg1.0_{key:04x}{kind}")

    def text(self, key: int) -> str:
        wide = self.data(key, "001f").decode("utf-16-le", "replace")
        return (wide or as_labelled(self.data(key, "001e"), self._encoding)).rstrip("\0")

    def time(self, key: int) -> str:
        if not (ticks := self.numbers.get(key)):
            return ""
        moment = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        return f"{moment:%Y-%m-%d %H:%M} UTC"

    def person(self, name_key: int, *address_keys: int) -> str:
        # Within a company the address may be a path in its directory.
        addresses = (text for text in map(self.text, address_keys) if "@" in text)
        address = next((text for text in addresses if not text.startswith("/")), "")
        name = self.text(name_key).strip("'")
        return f"{name} <{address}>" if address and name not in ("", address) else name or address

    def items(self, prefix: str, header: int = _ITEM) -> list["_Item"]:
        entries = (
            entry for name, entry in sorted(self._entries.items()) if name.startswith(prefix)
        )
        return [_Item(self.file, entry, header, self._encoding) for entry in entries]

    def _stream(self, name: str) -> bytes:
        entry = self._entries.get(name)
        if not entry or not entry.size:
            return b""
        # By its place, since a search by name goes through every item of the message.
        data: bytes = self.file._open(entry.isectStart, entry.size).read()
        if len(data) < entry.size:
            raise UnreadableFileError(RefusalCause.DAMAGED)
        return data


def opened(file: Any, container: Container) -> Document:
    """`file` is an OleFileIO."""
    return _message(_Item(file, file.root, _TOP), container)


def _message(message: _Item, container: Container) -> Document:
    kind = message.text(_CLASS).lower()
    if kind.startswith(_NOT_MAIL):
        raise UnreadableFileError(RefusalCause.OTHER_DOCUMENT)
    if kind == "ipm.note.smime":
        raise UnreadableFileError(RefusalCause.SEALED_MAIL)
    files, recipients = message.items("__attach_"), message.items("__recip_")
    container.budget.spend(files=1 + len(files))
    fields = {"From": message.person(*_AUTHOR) or message.person(*_SENDER)}
    for title, (number, summary) in _LISTS.items():
        listed = (each for each in recipients if each.numbers.get(_RECIPIENT_KIND, 1) & 3 == number)
        fields[title] = ", ".join(r.person(*_RECIPIENT) for r in listed) or message.text(summary)
    fields["Date"] = message.time(_SENT) or message.time(_DELIVERED)
    fields["Subject"] = message.text(_SUBJECT)
    if kind.startswith(("ipm.appointment", "ipm.schedule")):
        fields |= _meeting(message)
    names = [
        next(filter(None, map(file.text, _FILE_NAMES)), f"attachment {number}")
        for number, file in enumerate(files, 1)
    ]
    fields["Attachments"] = ", ".join(names)
    attachments = map(partial(_attachment, container), names, files)
    # A signed message is whole in its one attachment.
    signed = files and kind.endswith("multipartsigned")
    return mail.composed(fields, [] if signed else _body(message), attachments)


def _body(message: _Item) -> list[Document]:
    plain = mail.body(message.text(_TEXT), html=False)
    return mail.richest([plain, next(filter(None, _rich_bodies(message)), [])])


def _rich_bodies(message: _Item) -> Iterator[list[Document]]:
    """The richest first."""
    label = code_page(message.numbers.get(_HTML_CODE_PAGE, 0))
    yield mail.body(as_labelled(message.data(_HTML), label) or message.text(_HTML), html=True)
    source = compressed_rtf.decompress(packed) if (packed := message.data(_RTF)) else b""
    text = message.text(_TEXT)
    if rb"\fromhtml" in source[:200]:
        yield mail.body(rtf.wrapped_html(source), html=True)
    elif source and not (text and rb"\fromtext" in source[:200]):
        yield unless_blank(partial(rtf.opened, source))


def _meeting(message: _Item) -> dict[str, str]:
    """These properties have other numbers in each file, which a table of its own gives."""
    table = message.file.openstream("__nameid_version1.0/__substg1.0_00030102").read()
    rows = struct.iter_unpack("<IHH", table)
    keys = {name: 0x8000 + index for name, by_text, index in rows if not by_text & 1}
    return {
        "Starts": message.time(keys.get(_START, 0)),
        "Ends": message.time(keys.get(_END, 0)),
        "Location": message.text(keys.get(_LOCATION, 0)),
    }


def _attachment(container: Container, name: str, file: _Item) -> Document:
    method = file.numbers.get(_ATTACH_METHOD, 1)
    if method in _BY_REFERENCE:
        return container.unread(name, RefusalCause.LINK)
    inner = file.items(f"__substg1.0_{_ATTACHED:04x}000d", _INNER)
    if not inner:
        return container.file(name, partial(file.data, _ATTACHED))
    if method == _EMBEDDED_MESSAGE:
        return container.member(name, partial(_message, inner[0]))
    # An object pasted from another program.
    return container.unread(name, RefusalCause.OTHER_DOCUMENT)
