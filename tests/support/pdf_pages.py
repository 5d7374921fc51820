"""PDFs with text and rules at given places, and the content of the sample files."""

import io
import zlib

STATEMENT = [
    ["Date", "Details", "Paid out", "Paid in", "Balance"],
    ["3 Mar", "J Smith", "250.00", "", ""],
    ["4 Mar", "Standing order to the water company", "8.50", "", "650.00"],
    ["5 Mar", "A Jones", "", "1,250.00", "1,900.00"],
    ["6 Mar", "Fee", "3.00", "", "1,897.00"],
]
PROSE = (
    "The tenant keeps the garden in good order and tells the landlord of any damage within a "
    "week. Either side may end the agreement by a letter, with notice of three whole months, "
    "and the deposit is then paid back together with the interest that it has earned."
)
ARABIC = "حل المشكلات في Python (خلال 25 يوما) لا يكلف 1,200 دولار."
HEBREW = "שכר הדירה (כולל מים) הוא 3,500 שקלים לחודש."
HEBREW_STATEMENT = [
    ["תאריך", "פרטים", "חובה", "זכות"],
    ["03/04", "שכר דירה", "3,500.00", ""],
    ["04/04", "משכורת", "", "9,000.00"],
]

# Every letter of Courier is 0.6 em wide, so that a test can set text flush right.
FONTS = "".join(
    f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
    for key, name in [("H", "Helvetica"), ("C", "Courier")]
)


def text(x, y, words, size=10, font="H", state=""):
    """`y` is the baseline, from the top of the page."""
    shown = words.encode("cp1252").hex()
    return f"q BT {state} /{font} {size} Tf {x} {792 - y} Td <{shown}> Tj ET Q\n"


def flush_right(x, y, words):
    return text(x - 6 * len(words), y, words, font="C")


def rule(left, top, right, bottom):
    return f"{left} {792 - top} m {right} {792 - bottom} l S\n"


def picture(left, top, width, height):
    place = f"{width} 0 0 {height} {left} {792 - top - height} cm"
    return f"q {place} BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def drawn(*pages, entries="", fonts=FONTS, streams=(), catalogue=""):
    """A page is a list of what the functions above give. `entries` go in every page's own.

    `streams` are the last objects: after one page, from number 6.
    """
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalogue}>>".encode(),
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        f"<<{fonts}>>".encode(),
    ]
    for page in pages:
        content = zlib.compress("".join(page).encode())
        own = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font 3 0 R>>{entries}"
        objects.append(f"<<{own}/Contents {len(objects) + 2} 0 R>>".encode())
        head = f"<</Filter/FlateDecode/Length {len(content)}>>".encode()
        objects.append(head + b"\nstream\n" + content + b"\nendstream")
    objects += [f"<</Length {len(each)}>>\nstream\n{each}\nendstream".encode() for each in streams]
    file, index = io.BytesIO(), ["0000000000 65535 f \n"]
    file.write(b"%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        index.append(f"{file.tell():010} 00000 n \n")
        file.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
    trailer = f"trailer\n<</Size {len(index)}/Root 1 0 R>>\nstartxref\n{file.tell()}\n%%EOF\n"
    return file.getvalue() + f"xref\n0 {len(index)}\n{''.join(index)}{trailer}".encode()
