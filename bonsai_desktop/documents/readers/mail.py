"""E-mail as a mail program shows it: who, when, the decoded body, then each attachment."""

import binascii
import codecs
import contextlib
import copy
import re
from collections.abc import Iterable
from email import errors, message_from_bytes, policy
from email.header import decode_header
from email.message import Message
from functools import partial
from itertools import chain, pairwise
from typing import cast

from bonsai_desktop.documents.readers.document import Document, flowing, one_line
from bonsai_desktop.documents.readers.mail_headers import STRAY, mended
from bonsai_desktop.documents.readers.nesting import Container, joined, titled, unless_blank
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.text import DEFAULT_LABELS, as_labelled

_SHOWN = ("From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject", STRAY)
# Apple Mail starts with the message's length, and a mailbox with a line of its own.
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?P<length>\d{1,9}) *\n"
    rb"|(?P<mailbox>>?From \S.{,200}\d\d:\d\d.{,40}\n))?"
    rb"(?=[!-9;-~]++[ \t]*+:)"
)
# What no one types at the top of a memo.
_MACHINE_WRITTEN = re.compile(
    rb"^(?:MIME-Version:\s*1\.0|Content-Type:\s*(?:text|multipart|message|application|image)/"
    rb"|Content-Transfer-Encoding:|Message-ID:\s*<|Received:\s*(?:from|by) \S+\.\S"
    rb"|(?:Subject|From|To):.*=\?[\w-]+\?[bq]\?)",
    re.MULTILINE | re.IGNORECASE,
)
_OF_MAIL = re.compile(
    rb"^(?:From:|Subject:|MIME-Version:|Content-Type:\s*multipart/)", re.MULTILINE | re.IGNORECASE
)
_SEPARATOR = re.compile(rb"^From \S.{,200}\d\d:\d\d.{,40}\n(?=[!-9;-~]+:)", re.MULTILINE)
_CONTENT_FIELD = re.compile(rb"^Content-[\w-]+[ \t]*:", re.MULTILINE | re.IGNORECASE)
_LONGEST_HEADERS = 1_000_000
_BODIES = ("text/plain", "text/html")
_MESSAGES = ("message/rfc822", "message/global")
_SEALED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
# Signatures, a Mac's icon data, and what a saved web page needs only for its looks.
_NO_CONTENT = re.compile(r"application/(?:(?:x-)?pkcs7-signature|pgp-signature|applefile)")
_REPEATS = re.compile(r"application/rtf|text/(?!calendar).*")
# Programs call any file text in their default encoding: a PDF, a zip, UTF-16.
_NO_PLAIN_TEXT = re.compile(rb"\0|\A\s*(?:%PDF-|{\\rtf)|\A\xff\xfe|\A\xfe\xff")
_LOOKS = re.compile(r"css|script|font|octet-stream")


class _Raw(policy.Compat32):
    """Leaves headers as they came. The modern policy drops or trips over malformed ones."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return re.sub(r"[\r\n]", "", value).rstrip()


def found_in(data: bytes) -> re.Match[bytes] | None:
    """Text that only starts like a message is none: its other lines would be lost as headers."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    if re.match(rb"[\w-]+:[^\r\n]*\r(?!\n)", data):
        data = data.replace(b"\r", b"\n")
    if not (found := _START.match(data, 0, _LONGEST_HEADERS)):
        return None
    lines, end, fields, faults = mended(data, found.end(), _LONGEST_HEADERS)
    # With a fault and no body, it is likelier a text about mail.
    if (
        faults * 2 > fields
        or (faults and end == len(data))
        or end - found.end() >= _LONGEST_HEADERS
    ):
        return None
    return found if _MACHINE_WRITTEN.search(lines) and _OF_MAIL.search(lines) else None


def opened(found: re.Match[bytes], container: Container) -> Document:
    data, start = found.string, found.end()
    if found["length"]:
        return _read(data[start : start + int(found["length"])], container)
    if not found["mailbox"] or not _SEPARATOR.search(data, start):
        return _read(data[start:], container)
    starts = [line.start() for line in _SEPARATOR.finditer(data, start)]
    return joined(
        container.member(f"message {number}", partial(_read, _unescaped(data[begin:end])))
        for number, (begin, end) in enumerate(pairwise([start, *starts, len(data)]), 1)
    )


def composed(
    fields: dict[str, str], bodies: list[Document], attachments: Iterable[Document]
) -> Document:
    heading = "".join(f"{key}: {one_line(text)}\n" for key, text in fields.items() if text.strip())
    first = titled(f"{heading}\n".lstrip(), bodies[0] if bodies else None)

    document = joined(chain([first], bodies[1:], attachments))
    if not any(page.text.strip() for page in document.pages()):
        raise UnreadableFileError(RefusalCause.NO_TEXT)
    return document


def body(text: str, html: bool) -> list[Document]:
    from bonsai_desktop.documents.readers import web_page

    text = re.sub(r"\r\n?", "\n", text).replace("\0", "")
    return unless_blank(partial(web_page.opened if html else flowing, text))


def richest(versions: list[list[Document]]) -> list[Document]:
    """The last, since plain text has lost tables and marks. If that says far less, both."""
    first, *others = [version for version in versions if version] or [[]]
    if not others:
        return first
    return first + others[-1] if _word_count(others[-1]) * 2 < _word_count(first) else others[-1]


def _word_count(bodies: list[Document]) -> int:
    text = "".join(page.text for each in bodies for page in each.pages())
    return len(re.findall(r"\w+", re.sub(r"\[Picture[^]\n]{0,1000}]|https?://\S+", "", text)))


def _unescaped(message: bytes) -> bytes:
    return re.sub(rb"(?m)^>(>*From )", rb"\1", message)


def _read(data: bytes, container: Container) -> Document:
    try:
        message = _parsed(data, container)
        _mend_parts(message, container)
    except RecursionError as error:
        raise UnreadableFileError(RefusalCause.DEPTH) from error
    return _message(message, container)


def _parsed(data: bytes, container: Container) -> Message:
    def counted(policy: policy.Policy) -> Message:
        container.budget.spend(files=1)
        return Message(policy)

    # Each message of a mailbox but the first comes with its separator.
    start = found.end() if (found := _SEPARATOR.match(data)) else 0
    headers = mended(data, start, _LONGEST_HEADERS)
    if headers.faults:
        data = headers.lines + data[headers.end :]
    return message_from_bytes(data, policy=_Raw(message_factory=counted))


def _mend_parts(message: Message, container: Container) -> None:
    """Parses a part anew if a malformed line has pushed some of its headers into its body."""
    if not message.is_multipart() or message.get_content_type() == "message/delivery-status":
        return
    parts = cast(list[Message], message.get_payload())
    for at, part in enumerate(parts):
        cut = any(isinstance(d, errors.MissingHeaderBodySeparatorDefect) for d in part.defects)
        if cut and not part.is_multipart():
            known = "".join(f"{key}: {value}\n" for key, value in part.items())
            encoding = part.get("Content-Transfer-Encoding", "")
            # Without it, the body comes as it lies in the file.
            del part["Content-Transfer-Encoding"]
            start = known.encode(errors="surrogateescape")
            data = start + _bytes(part)
            headers = mended(data, 0, _LONGEST_HEADERS)
            late = _CONTENT_FIELD.search(data, len(start), headers.end)
            # Else it only lacks the blank line, and those lines are its text.
            if late or (encoding.lower() == "base64" and headers.faults):
                parts[at] = _parsed(data, container)
            elif encoding:
                part["Content-Transfer-Encoding"] = encoding
        _mend_parts(parts[at], container)


def _message(message: Message, container: Container) -> Document:
    if _SEALED.fullmatch(message.get_content_type()):
        raise UnreadableFileError(RefusalCause.SEALED_MAIL)
    fields = {key: ", ".join(map(_words, message.get_all(key, []))) for key in _SHOWN}
    bodies, files = _sorted_out(message)
    names = [_file_name(part) or f"attachment {number}" for number, part in enumerate(files, 1)]
    fields["Attachments"] = ", ".join(names)
    if any(isinstance(defect, errors.CloseBoundaryNotFoundDefect) for defect in message.defects):
        fields["Note"] = "The file ends before the message does, so parts may be missing."
    attachments = map(partial(_attachment, container), names, files)
    # Messages that were pasted into one file follow the end of the first.
    rest = (message.epilogue or "").strip().encode(errors="surrogateescape")
    after = [container.file("after the message", lambda: rest)] if rest else []
    return composed(fields, bodies, chain(attachments, after))


def _sorted_out(part: Message) -> tuple[list[Document], list[Message]]:
    """What is shown as the message, and what is attached to it."""
    kind = part.get_content_type()
    if _NO_CONTENT.fullmatch(kind):
        return [], []
    if part.get_content_maintype() != "multipart":
        attached = part.get_content_disposition() == "attachment" or part.get_filename()
        if kind in _BODIES and not attached:
            return body(_text(part), html=kind == "text/html"), []
        return [], [part]
    if not part.is_multipart():
        if part.get_boundary():
            raise UnreadableFileError(RefusalCause.DAMAGED)
        return [], [part]
    children = cast(list[Message], part.get_payload())
    if kind == "multipart/related":
        children[1:] = (c for c in children[1:] if c.get_filename() or not _is_for_looks(c))
    found = [_sorted_out(child) for child in children]
    files = [file for _bodies, own in found for file in own]
    if kind == "multipart/alternative":
        bodies = richest([own for own, _files in found])
        return bodies, [f for f in files if not (bodies and f in children and _is_repeat(f))]
    return [document for own, _files in found for document in own], files


def _is_repeat(alternative: Message) -> bool:
    """The message once more, as RTF or for a watch. An invitation says more than its message."""
    return (
        bool(_REPEATS.fullmatch(alternative.get_content_type())) and not alternative.get_filename()
    )


def _is_for_looks(part: Message) -> bool:
    return "Content-Location" in part and bool(_LOOKS.search(part.get_content_type()))


def _attachment(container: Container, name: str, part: Message) -> Document:
    kind = part.get_content_type()
    if kind == "message/external-body" or "X-Mozilla-External-Attachment-URL" in part:
        return container.unread(name, RefusalCause.LINK)
    if not part.is_multipart():
        return container.file(name, partial(_file_data, part))
    inner = cast(list[Message], part.get_payload())
    if kind not in _MESSAGES:
        # A report of why a message came back.
        lines = (f"{key}: {_words(value)}\n" for block in inner for key, value in block.items())
        return container.file(name, "".join(lines).encode)
    if part.get("Content-Transfer-Encoding", "").strip().lower() == "base64":
        # Against the standard, but Outlook does it.
        return container.file(name, partial(binascii.a2b_base64, str(inner[0].get_payload())))
    return container.member(name, partial(_message, inner[0]))


def _file_data(part: Message) -> bytes:
    data = _bytes(part)
    label = part.get_content_maintype() == "text" and part.get_content_charset()
    if not label or (label in DEFAULT_LABELS and _NO_PLAIN_TEXT.search(data)):
        return data
    return _text(part).encode()


def _bytes(part: Message) -> bytes:
    if part.get("Content-Transfer-Encoding", "").strip().lower() == "quoted-printable":
        undecoded = copy.copy(part)
        del undecoded["Content-Transfer-Encoding"]
        # Servers may pad a line, after which the library misses its soft break (RFC 2045).
        return binascii.a2b_qp(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", _bytes(undecoded)))
    data = cast(bytes, part.get_payload(decode=True))
    # The library then hands the base64 back.
    if any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise UnreadableFileError(RefusalCause.DAMAGED)
    return data


def _text(part: Message) -> str:
    text = as_labelled(_bytes(part), part.get_content_charset())
    if str(part.get_param("format")).lower() != "flowed":
        return text
    return _unwrapped(text, delete_space=str(part.get_param("delsp")).lower() == "yes")


def _unwrapped(text: str, delete_space: bool) -> str:
    """A line that ends in a space runs on into the next that is quoted as deep (RFC 3676)."""
    pieces: list[str] = []
    running: str | None = None
    for line in re.split(r"\r?\n", text):
        words = line.lstrip(">")
        quote, words = line[: len(line) - len(words)], words.removeprefix(" ")
        if quote != running or words == "-- ":
            pieces.append(f"\n{quote} " if quote else "\n")
        running = quote if words.endswith(" ") and words != "-- " else None
        pieces.append(words[:-1] if running is not None and delete_space else words)
    return "".join(pieces)[1:]


def _file_name(part: Message) -> str:
    if name := part.get_filename():
        return one_line(_words(name))
    if part.get_content_type() in _MESSAGES and part.is_multipart():
        return one_line(_words(cast(Message, part.get_payload(0)).get("Subject", "")))
    return part.get("Content-Location", "").partition("?")[0].rpartition("/")[2][:99]


def _words(header: str) -> str:
    raw = header.encode(errors="surrogateescape")
    with contextlib.suppress(errors.HeaderParseError):
        # As Latin-1, bytes that were never encoded pass through unchanged.
        pieces = decode_header(raw.decode("latin-1"))
        if isinstance(pieces[0][0], bytes):
            return "".join(as_labelled(piece, label) for piece, label in pieces)
    return as_labelled(raw, None)
