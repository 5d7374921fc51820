"""Reads generated PDFs of 1,000 pages by position, and as plain text in drawing order.

Run from the repository's root: python -m benchmarks.reading_pdf [FILE...]
"""

import contextlib
import random
import re
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pypdfium2 as pdfium

from bonsai_desktop.documents.readers import pdf
from tests.support.pdf_pages import PROSE, STATEMENT, drawn, flush_right, rule, text

PAGES = 1_000


def prose(dice, left=72, width=100):
    lines = textwrap.wrap(" ".join(dice.choices(PROSE.split(), k=1_200)), width)
    return [text(left, 72 + 13 * index, line) for index, line in enumerate(lines[:50])]


def two_columns(dice):
    return prose(dice, 72, 48) + prose(dice, 320, 48)


def statement(dice):
    page = []
    for index, row in enumerate([STATEMENT[0], *dice.choices(STATEMENT[1:], k=40)]):
        y = 72 + 16 * index
        page += [text(50, y, row[0]), text(100, y, row[1]), rule(45, y + 4, 565, y + 4)]
        page += [flush_right(400 + 80 * at, y, cell) for at, cell in enumerate(row[2:]) if cell]
    return page


def generated(*kinds):
    dice = random.Random(1)
    return drawn(*(kinds[number % len(kinds)](dice) for number in range(PAGES)))


def plain_pages(data):
    """PDFium's own text, and the look at a page's objects that tells a scan."""
    document = pdfium.PdfDocument(data)
    for index in range(len(document)):
        with contextlib.closing(document[index]) as page:
            words = page.get_textpage().get_text_range()
            words = re.sub(r"[\x02\ufffe]", "-", words.replace("\r\n", "\n"))
            unreadable = re.findall(r"[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]", words)
            yield words, len(unreadable), len(words.split()), [o.type for o in page.get_objects()]


def measure(name, data):
    """The readers take turns page by page, so that a busy machine slows both alike."""
    process, seconds, first = psutil.Process(), [0.0, 0.0], 0.0
    before = peak = process.memory_info().rss
    start = time.process_time()
    document = pdf.opened(data)
    seconds[0] = time.process_time() - start
    readers = document.each_page(), plain_pages(data)
    for _page in range(document.page_count):
        for index, reader in enumerate(readers):
            start = time.process_time()
            next(reader)
            seconds[index] += time.process_time() - start
        first, peak = first or seconds[0], max(peak, process.memory_info().rss)
    print(
        f"{name}: {seconds[0]:.1f} s of CPU, {seconds[0] / seconds[1]:.1f} times plain text; "
        f"first page in {1000 * first:.0f} ms; peak {peak / 1e6:.0f} MB, from {before / 1e6:.0f}"
    )


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        measure(path.name, path.read_bytes())
    if not sys.argv[1:]:
        measure("prose", generated(prose))
        measure("mixed", generated(prose, two_columns, prose, statement))
        measure("tables", generated(statement))
