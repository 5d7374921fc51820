"""E-mail: .eml, mailboxes, saved web pages and Outlook's .msg."""

import base64
import struct
from email.message import EmailMessage
from pathlib import Path

import compressed_rtf
import pytest
from PIL import Image

from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from tests.support.documents import compound_file, pages_of, pdf, saved, text_of

FILES = Path(__file__).parent / "files" / "mail"
PHOTO = saved(Image.new("RGB", (90, 60), "red"), format="JPEG")
RENT = (
    "From: a@example.org\nTo: b@example.org\nSubject: Kündigung bestätigt\n\n"
    "Die Miete beträgt 850 € und ist am 4. März fällig.\n\n"
)


def message(subject="Rent", text="Hello."):
    mail = EmailMessage()
    mail["Subject"] = subject
    mail.set_content(text)
    return mail


def raw(kind, body, headers=b""):
    return b"From: a@example.org\n" + headers + b"Content-Type: " + kind + b"\n\n" + body


def cause_of(data):
    with pytest.raises(UnreadableFileError) as refused:
        text_of(data)
    return refused.value.cause


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"base64\n", b"base64 \n \n"),
        lambda data: b"\xef\xbb\xbf\n" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: b"From - Tue Mar 03 10:00:00 2026\n" + data,
        lambda data: b"%d   \n%b<?xml version='1.0'?><plist/>" % (len(data), data),
    ],
    ids=["plain", "Windows", "old Mac", "spaces", "mark", "Notepad", "Thunderbird", "Apple Mail"],
)
def test_subject_and_body_are_decoded(save):
    assert text_of(save((FILES / "mail-base64.eml").read_bytes()), "file.txt") == RENT


@pytest.mark.parametrize("label", ["windows-1252", "iso-8859-1"])
def test_an_attachment_is_in_the_encoding_that_it_declares(label):
    mail, words = message(), "Name;Betrag\nMüller;12 £\nGül;5 ½\n"
    for name, data in [("x.csv", words.encode(label)), ("y.csv", words.encode("utf-16"))]:
        mail.add_attachment(data, "text", "csv", filename=name, params={"charset": label})
    mail.add_attachment(pdf("Café"), "text", "plain", filename="z", params={"charset": label})
    assert pages_of(bytes(mail))[1][1:] == [
        f"[File: x.csv]\n{words}\n",
        f"[File: y.csv]\n{words}\n",
        "[File: z]\n[Page 1]\nCafé\n\n",
    ]


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ('<img src="cid:1">', "[Picture]"),
        (
            '<img alt="Our new logo in red and green"> Hi',
            "[Picture: Our new logo in red and green] Hi",
        ),
        ("<p>View online</p>", "View online"),
    ],
)
def test_the_plain_body_stays_if_the_rich_one_says_far_less(html, shown):
    mail = message(text="Your code is 4711. Total 25.00")
    mail.add_alternative(html, subtype="html")
    assert text_of(bytes(mail)) == f"Subject: Rent\n\nYour code is 4711. Total 25.00\n\n{shown}\n\n"


def test_a_soft_line_break_holds_after_padding():
    encoding = b"Content-Transfer-Encoding: quoted-printable\n"
    data = raw(b"text/plain; charset=utf-8", b"Pay =C2=A38=  \r\n50 now\n", encoding)
    assert text_of(data) == "From: a@example.org\n\nPay £850 now\n\n"


def test_an_attached_pdf_is_read():
    first, second = pages_of((FILES / "mail-attachment.eml").read_bytes())[1]
    assert first == (
        "From: a@example.org\nSubject: Invoice\nAttachments: statement.pdf\n\n"
        "Please see the attached statement.\n\n"
    )
    assert second.startswith("[File: statement.pdf]\n[Page 1]\n")
    assert "J Smith" in second and "900.00" in second and "JVBER" not in second


@pytest.mark.parametrize(
    "text",
    [
        "From: Ann\nTo: Tom\nOwner: Eve\nSubject: Keys\n\nBring them.\n",
        "Subject: Notes\nContent-Type: memo\nMessage-ID: 42\nReceived: from Tom\n\nText.\n",
        "From: a@example.org\nMIME-Version: 1.0\nis what each message starts with.\n",
        "Content-Type: text/html\nServer: nginx\n\nA reply of a web server.\n",
        "From here at 10:30 we go on.\nSubject: none\n",
    ],
)
def test_text_that_only_starts_like_mail_loses_nothing(text):
    assert text_of(text.encode(), "file.eml") == text


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "850 € “fällig”"),
        ("iso-8859-1", "utf-8", "850 € fällig"),
        ("koi8-r", "koi8-r", "Да"),
        ("gb2312", "gbk", "朱镕基"),
        ("gb2312", "gbk", "谢谢"),
        ("ks_c_5601-1987", "cp949", "안녕하세요"),
        ("ISO-2022-JP", "iso-2022-jp", "こんにちは"),
        ("utf-7", "utf-7", "fällig"),
        ("unknown-8bit", "cp1251", "Уважаемые жильцы, завтра не будет горячей воды."),
    ],
)
def test_character_sets(label, encoding, text):
    data = text.encode(encoding)
    subject = b"Subject: Re: =?%b?B?%b?=\n" % (label.encode(), base64.b64encode(data))
    assert text_of(raw(b"text/plain; charset=" + label.encode(), data, subject)) == (
        f"From: a@example.org\nSubject: Re: {text}\n\n{text}\n\n"
    )


def test_headers_as_careless_programs_write_them():
    headers = "To: Müller, Jörg <j@example.org>; <broken\n".encode()
    headers += b"Subject: =?utf-8?q?M=C3?=\n =?utf-8?q?=A4rz?= C:\\users\n"
    assert text_of(raw(b"text/plain", b"Hi", headers)).splitlines()[1:3] == [
        "To: Müller, Jörg <j@example.org>; <broken",
        "Subject: März C:\\users",
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("sound", "malformed", "shown"),
    [
        (b"To:", b"no colon here\nTo:", "no colon here"),
        (b"To:", "Größe: 3\nTo:".encode(), "Größe: 3"),
        (b"base64\n", b"base64\nSent by me\n", "Sent by me"),
        (b"To:", b"Dear Tom\nPrice: 5\nTo:", "Dear Tom, Price: 5"),
        (b"To:", b"To :", ""),
        (b"From:", b">From a@example.org Tue Mar  3 10:00:00 2026\nFrom:", ""),
        (b"Subject: ", b"Subject:\n", ""),
        (b"; charset", b";\ncharset", ""),
        (b"From:", b"DKIM-Signature: b=\n" + b"Ab0/" * 9 + b"\nFrom:", ""),
        (b"\n\n", b"\n", ""),
    ],
)
def test_a_malformed_header_does_not_leave_a_message_encoded(sound, malformed, shown, line_end):
    data = (FILES / "mail-base64.eml").read_bytes()
    assert sound in data
    data = data.replace(sound, malformed, 1).replace(b"\n", line_end)
    remark = f"\nMalformed-Header: {shown}" if shown else ""
    assert text_of(data) == RENT.replace("\n\n", f"{remark}\n\n", 1)


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: text/plain\nno colon\nContent-Transfer-Encoding: base64\n\nODUwIOKCrA==",
        b"Content-Type: text/plain;\ncharset=cp1252\nContent-Transfer-Encoding: base64\n\nODUwIIA=",
        b"Content-Transfer-Encoding: base64\nno colon\n\nODUwIOKCrA==",
        b"Content-Transfer-Encoding: quoted-printable\n850 =E2=82=AC",
        "850 €".encode(),
    ],
)
def test_a_malformed_header_of_a_part(part):
    data = raw(b"multipart/mixed; boundary=b", b"--b\n%b\n--b--\n" % part)
    assert text_of(data) == "From: a@example.org\n\n850 €\n\n"


def test_flowed_lines_are_joined_within_their_quotation():
    body = b"> Is it  \n> due? \nYes, 85 \n0.\n From May.\n-- \nAnn"
    assert text_of(raw(b"text/plain; format=flowed; delsp=yes", body)).endswith(
        "\n\n> Is it due?\nYes, 850.\nFrom May.\n-- \nAnn\n\n"
    )


def test_html_is_preferred_unless_it_is_blank():
    mail = message(text="Price 90 70")
    mail.add_alternative("Price <s>90</s> 70", subtype="html")
    mail.add_alternative("<p>Price</p>", subtype="watch-html")
    assert text_of(bytes(mail)) == "Subject: Rent\n\nPrice ~~90~~ 70\n\n"
    mail = message()
    mail.add_alternative("<div> </div>", subtype="html")
    assert text_of(bytes(mail)) == "Subject: Rent\n\nHello.\n\n"


def test_each_attachment_is_read_or_named():
    inner = message("Fwd", "Inside.")
    inner.add_attachment("Да", filename="ответ.txt", charset="koi8-r")
    mail = message()
    mail.add_attachment(inner)
    mail.add_attachment(PHOTO, "image", "jpeg", filename="door.jpg", disposition="inline")
    mail.add_attachment(b"\0\0\0\x18ftypmp42" + bytes(99), "video", "mp4", filename="leak.mp4")
    mail.add_attachment(pdf(Image.new("RGB", (9, 9))), "application", "octet-stream")
    mail.add_attachment(b"0\x82", "application", "pkcs7-signature", filename="smime.p7s")
    facts, pages = pages_of(bytes(mail))
    assert pages == [
        "Subject: Rent\nAttachments: Fwd, door.jpg, leak.mp4, attachment 4\n\nHello.\n\n",
        "[File: Fwd]\nSubject: Fwd\nAttachments: ответ.txt\n\nInside.\n\n",
        "[File: Fwd/ответ.txt]\nДа\n\n",
        "[File: door.jpg]\n[Picture]\n\n",
        "[File: leak.mp4]\n"
        "[Not read: leak.mp4 is a video, or a kind of recording that Bonsai cannot read.]\n\n",
        "[File: attachment 4]\n[Page 1]\n\n",
    ]
    assert (facts["figures"], facts["scans"]) == ([4], [6])


def test_a_forwarded_message_in_base64():
    inner = base64.encodebytes((FILES / "mail-base64.eml").read_bytes())
    part = b"--b\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n%b--b--\n"
    assert text_of(raw(b"multipart/mixed; boundary=b", part % inner)).endswith(RENT)


def test_a_message_that_was_cut_off_says_so():
    text = text_of((FILES / "mail-attachment.eml").read_bytes()[:900])
    assert "Note: The file ends before the message does" in text
    assert text.endswith("[Not read: statement.pdf is damaged or incomplete.]\n\n")


def test_a_mailbox_and_messages_pasted_into_one_file():
    line, rent = b"From a@example.org Tue Mar  3 10:00:00 2026\n", FILES / "mail-base64.eml"
    box = line + bytes(message(text=">From May.")) + b"\n" + line + rent.read_bytes()
    assert pages_of(box)[1] == [
        "[File: message 1]\nSubject: Rent\n\nFrom May.\n\n",
        f"[File: message 2]\n{RENT}",
    ]
    assert text_of((FILES / "mail-attachment.eml").read_bytes() + rent.read_bytes()).endswith(RENT)


def test_a_saved_web_page_is_read_without_its_style_sheets():
    page = b"--b\nContent-Type: text/html\n\n<h1>News</h1>\n--b\nContent-Type: text/css\n"
    page += b"Content-Location: https://example.org/a.css\n\nh1 {color: red}\n--b--\n"
    data = b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n" + page
    assert text_of(data) == "# News\n\n"


def test_an_encrypted_message_is_refused():
    assert cause_of(raw(b"application/pkcs7-mime", b"MIAGCSqG")) == RefusalCause.SEALED_MAIL
    assert cause_of(compound_file(streams=item({0x1A: "IPM.Note.SMIME"}))) == "sealed_mail"


def item(properties, path="", header=32):
    """The streams of a message, recipient or attachment. A tuple holds 8-bit text."""
    streams, table = {}, bytes(header)
    for key, value in properties.items():
        if isinstance(value, int):
            table += struct.pack("<HH4xQ", 0x40 if value >> 32 else 3, key, value)
        elif isinstance(value, str):
            streams[f"{path}__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, tuple):
            streams[f"{path}__substg1.0_{key:04X}001E"] = value[0]
        else:
            streams[f"{path}__substg1.0_{key:04X}0102"] = value
    return streams | {f"{path}__properties_version1.0": table}


def test_an_outlook_message_with_recipients_and_attachments():
    to, attached = "__recip_version1.0_#0000000%d/", "__attach_version1.0_#0000000%d/"
    sent = (1_772_532_000 + 11_644_473_600) * 10_000_000
    streams = item({0x37: "März", 0x39: sent, 0x42: "Ann", 0x65: "/O=FIRM", 0x1000: "Hi.\r\n"})
    streams |= item({0x0C15: 1, 0x3001: "Tom", 0x39FE: "t@example.org"}, to % 0, 8)
    streams |= item({0x0C15: 2, 0x3001: "e@example.org", 0x3003: "e@example.org"}, to % 1, 8)
    streams |= item({0x3705: 1, 0x3707: "a.pdf", 0x3701: pdf("Paid")}, attached % 0, 8)
    streams |= item({0x3705: 5, 0x3001: "Fwd"}, attached % 1, 8)
    inner = {0x3FFD: 1251, 0x37: ("Да".encode("cp1251"),), 0x1000: (b"Inside.",)}
    streams |= item(inner, attached % 1 + "__substg1.0_3701000D/", 24)
    streams |= item({0x3705: 7, 0x3707: "plan.docx"}, attached % 2, 8)
    streams |= item({0x3707: "b.docx", 0x3701: compound_file("EncryptedPackage")}, attached % 3, 8)
    assert pages_of(compound_file(streams=streams))[1] == [
        "From: Ann\nTo: Tom <t@example.org>\nCc: e@example.org\nDate: 2026-03-03 10:00 UTC\n"
        "Subject: März\nAttachments: a.pdf, Fwd, plan.docx, b.docx\n\nHi.\n\n",
        "[File: a.pdf]\n[Page 1]\nPaid\n\n",
        "[File: Fwd]\nSubject: Да\n\nInside.\n\n",
        "[File: plan.docx]\n"
        "[Not read: plan.docx is only a link to a file that is kept elsewhere.]\n\n",
        "[File: b.docx]\n[Not read: b.docx is locked with a password.]\n\n",
    ]


@pytest.mark.parametrize(
    "body",
    [
        {0x3FDE: 28605, 0x1013: "<p><s>90</s> 70 €</p>".encode("iso-8859-15")},
        {0x1009: compressed_rtf.compress(rb"{\rtf1\ansi {\strike 90} 70 \'80}")},
        {
            0x1009: compressed_rtf.compress(
                rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\*\htmltag84 <s>}\htmlrtf{\strike x\htmlrtf0"
                rb" 90\htmlrtf}\htmlrtf0{\*\htmltag92 </s>} 70 \'80}"
            )
        },
    ],
    ids=["HTML", "RTF", "HTML in RTF"],
)
def test_an_outlook_body_keeps_its_formatting(body):
    streams = item(body | {0x1000: "90 70 €"})
    assert text_of(compound_file(streams=streams)) == "~~90~~ 70 €\n\n"


def test_an_outlook_body_that_is_only_a_picture_keeps_its_plain_text():
    streams = item({0x1013: b'<img src="cid:1">', 0x1000: "Code 4711"})
    assert text_of(compound_file(streams=streams)) == "Code 4711\n\n[Picture]\n\n"


def test_a_meeting_has_its_time_and_place():
    start = (1_772_532_000 + 11_644_473_600) * 10_000_000
    streams = item({0x1A: "IPM.Schedule.Meeting.Request", 0x8000: "Room 4", 0x8001: start})
    names = struct.pack("<IHHIHH", 0x8208, 6, 0, 0x820D, 6, 1)
    streams["__nameid_version1.0/__substg1.0_00030102"] = names
    assert text_of(compound_file(streams=streams)) == (
        "Starts: 2026-03-03 10:00 UTC\nLocation: Room 4\n\n"
    )
