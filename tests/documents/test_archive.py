"""A zip of files, and the limits that hold over all that is nested in a zip or a message."""

import io
import struct
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest
from PIL import Image

from bonsai_desktop.documents.readers.jobs import Markup
from bonsai_desktop.documents.readers.kinds import opened
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    MAX_DEPTH,
    MAX_FILES,
    RefusalCause,
    UnreadableFileError,
)
from tests.support.documents import locked_pdf, pages_of, pdf, saved, text_of, zipped


def with_last_entry(data, offset, layout, value):
    """Changes a field in the zip's directory."""
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rindex(b"PK\1\2") + offset, value)
    return bytes(changed)


def locked(parts):
    return with_last_entry(zipped(parts), 8, "<H", 1)


def claiming(size):
    return with_last_entry(zipped({"a.txt": "Text.", "zeros": bytes(99)}), 24, "<I", size)


def mailed(data):
    mail = EmailMessage()
    mail["Subject"] = "Files"
    mail.add_attachment(data, "application", "octet-stream", filename="file")
    return bytes(mail)


def test_each_file_starts_a_page_and_none_is_dropped():
    parts = {
        "notes/": "",
        "notes/a.txt": "First.",
        "__MACOSX/notes/._a.txt": b"\0\5\x16\7",
        "notes/.DS_Store": b"\0\0\0\1Bud1",
        "notes/~$plan.docx": b"\3Ann",
        "page.html": "<b>Bold</b>",
        "inner.zip": zipped({"b.pdf": pdf("One", "Two")}),
        "empty.txt": "",
        "cut.pdf": pdf("Hello")[:90],
        "locked.pdf": locked_pdf(),
        "secret.txt": "Secret.",
    }
    assert pages_of(locked(parts))[1] == [
        "[File: notes/a.txt]\nFirst.\n\n",
        "[File: page.html]\nBold\n\n",
        "[File: inner.zip]\n[File: inner.zip/b.pdf]\n[Page 1]\nOne\n\n",
        "[Page 2]\nTwo\n\n",
        "[File: empty.txt]\n[Not read: empty.txt is empty.]\n\n",
        "[File: cut.pdf]\n[Not read: cut.pdf is damaged or incomplete.]\n\n",
        "[File: locked.pdf]\n[Not read: locked.pdf is locked with a password.]\n\n",
        "[File: secret.txt]\n[Not read: secret.txt is locked with a password.]\n\n",
    ]


def test_sheets_are_known_by_their_content():
    folder = Path(__file__).parent / "files" / "office"
    xls, ods = ((folder / name).read_bytes() for name in ("ledger.xls", "ledger.ods"))
    text = text_of(zipped({"a": xls, "b": ods}))
    assert text.startswith("[File: a]\n[Sheet: ") and "[File: b]\n[Sheet: " in text


def test_scans_and_photos_within_can_be_drawn():
    red, green, blue = (Image.new("RGB", (90, 60), name) for name in ("red", "lime", "blue"))
    inner = zipped({"b.pdf": pdf("Text", green), "c.png": saved(blue, format="PNG")})
    document = opened(zipped({"a.pdf": pdf(red), "mail.eml": mailed(inner)}), Markup.UNKNOWN)

    def strongest(picture):
        colour = Image.open(io.BytesIO(picture)).getpixel((5, 5))
        return "RGB"[colour.index(max(colour))]

    scans = [number for number, page in enumerate(document.pages(), 1) if page.scanned]
    assert {page: strongest(document.draw(page, 999)) for page in scans} == {1: "R", 4: "G"}
    assert [(each.page, strongest(each.draw(999))) for each in document.figures()] == [(5, "B")]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Verträge/Kündigung März.txt", "utf-8"),
        ("Verträge/Kündigung März.txt", "cp850"),
        ("Договоры/Счёт за март.txt", "cp866"),
        ("合同/三月的房租发票.txt", "gbk"),
        ("契約書/三月の予定表.txt", "cp932"),
    ],
)
def test_names_in_the_code_page_of_the_computer_that_made_it(name, encoding):
    stand_in = "n" * len(name.encode(encoding))
    data = zipped({stand_in: "Text."}).replace(stand_in.encode(), name.encode(encoding))
    assert text_of(data) == f"[File: {name}]\nText.\n\n"


def nested(depth, *wrappers):
    data = b"Deep."
    for level in range(depth):
        data = wrappers[level % len(wrappers)](data)
    return data


def in_zip(data):
    return zipped({"file": data})


def forwarded(data):
    return b"Subject: Fwd\nContent-Type: message/rfc822\n\n" + data


def many(count):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for number in range(count):
            archive.writestr(str(number), "")
    return output.getvalue()


REFUSED = {
    "password": (lambda: locked({"a.txt": "a"}), RefusalCause.LOCKED),
    "empty": (lambda: zipped({}), RefusalCause.NO_READABLE_FILE),
    "programs": (lambda: zipped({"a": b"\x7fELF" + bytes(9)}), RefusalCause.NO_READABLE_FILE),
    "cut": (lambda: in_zip("Text.")[:-30], RefusalCause.DAMAGED),
    "Deflate64": (lambda: with_last_entry(in_zip("a"), 10, "<H", 9), RefusalCause.ARCHIVE),
    "size": (lambda: mailed(claiming(1_000_000_001)), RefusalCause.UNPACKED_SIZE),
    "sizes together": (
        lambda: zipped({"a": claiming(600_000_000), "b": mailed(claiming(600_000_000))}),
        RefusalCause.UNPACKED_SIZE,
    ),
    "texts together": (
        lambda: zipped(dict.fromkeys("ab", in_zip("word\n" * (MAX_CHARACTERS // 9)))),
        RefusalCause.TEXT_SIZE,
    ),
    "files together": (
        lambda: zipped(dict.fromkeys("ab", many(MAX_FILES // 2))),
        RefusalCause.FILE_COUNT,
    ),
    "parts": (
        lambda: b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\na\n" * MAX_FILES,
        RefusalCause.FILE_COUNT,
    ),
    "depth": (lambda: nested(MAX_DEPTH + 1, in_zip, mailed), RefusalCause.DEPTH),
    "forwarded": (lambda: nested(MAX_DEPTH + 1, forwarded), RefusalCause.DEPTH),
    "forwarded without end": (lambda: nested(3_000, forwarded), RefusalCause.DEPTH),
}


@pytest.mark.parametrize(("make", "cause"), REFUSED.values(), ids=REFUSED)
def test_each_refusal_has_its_true_cause(make, cause):
    with pytest.raises(UnreadableFileError) as refused:
        text_of(make())
    assert refused.value.cause == cause


def test_up_to_the_limits_it_is_read():
    assert text_of(nested(MAX_DEPTH, in_zip, mailed)).endswith("Deep.\n\n")
    assert text_of(claiming(600_000_000)) == (
        "[File: a.txt]\nText.\n\n[File: zeros]\n[Not read: zeros is larger than 200 MB.]\n\n"
    )


def test_a_file_is_unpacked_no_further_than_it_claims():
    assert text_of(claiming(9)).endswith("[Not read: zeros is damaged or incomplete.]\n\n")
