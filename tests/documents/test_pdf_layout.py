"""Pages that are drawn here, piece by piece."""

import io
import random
import re
import textwrap
from collections import Counter

import pytest
from PIL import Image, ImageOps

from bonsai_desktop.documents.readers import pdf
from bonsai_desktop.documents.readers.document import table
from bonsai_desktop.documents.readers.pdf.layout import GARBLED
from tests.support.pdf_pages import FONTS, PROSE, STATEMENT, drawn, flush_right, picture, rule, text

EDGES = [40, 100, 330, 410, 490, 570]


def read(*pages, **options):
    """The lines of the last page."""
    return pdf.opened(drawn(*pages, **options)).pages()[-1].text.strip().splitlines()[1:]


def grid(rows, top=100, pitch=16, headed=True, shift=0):
    """Amounts are set flush right, and their headings on the left."""
    return [
        flush_right(EDGES[at + 1] - 4 + shift, top + pitch * index, cell)
        if at > 1 and (index or not headed)
        else text(EDGES[at] + 4 + shift, top + pitch * index, cell)
        for index, row in enumerate(rows)
        for at, cell in enumerate(row)
        if cell
    ]


def paragraph(left, top, words, width):
    lines = textwrap.wrap(words, width)
    return [text(left, top + 12 * index, line) for index, line in enumerate(lines)]


def bars(rows):
    return table(rows).splitlines()


@pytest.mark.parametrize("seed", range(40))
def test_any_statement_in_any_drawing_order(seed):
    dice = random.Random(seed)
    rows = [STATEMENT[0]]
    for day in range(1, dice.randint(2, 12)):
        amounts = [f"{dice.uniform(0, 10 ** dice.randint(1, 4)):,.2f}" for _column in range(3)]
        amounts[dice.randrange(2)] = ""
        amounts[2] *= dice.random() < 0.5
        rows.append([f"{day} Mar", dice.choice(STATEMENT[1:])[1], *amounts])
    page = [text(44, 40, "Account 12345678"), text(400, 40, "Sheet 1"), *grid(rows)]
    if seed % 2:
        page += [rule(40, 88 + 16 * row, 570, 88 + 16 * row) for row in range(len(rows) + 1)]
    if seed % 4 > 1:
        page += [rule(x, 88, x, 88 + 16 * len(rows)) for x in EDGES]
    dice.shuffle(page)
    assert read(page) == ["Account 12345678 Sheet 1", *bars(rows)]


def test_a_table_goes_on_over_pages_without_its_headings():
    pages = grid(STATEMENT), grid(STATEMENT[1:], headed=False), grid(STATEMENT[3:4], headed=False)
    assert read(*pages) == bars([STATEMENT[0], STATEMENT[3]])
    document = pdf.opened(drawn(*pages))
    places = document.places(3)
    page = document.pages()[2].text
    assert [page[each.start : each.end] for each in places] == list(filter(None, STATEMENT[3]))


def test_other_tables_on_the_pages_do_not_take_the_place_of_its_headings():
    account = [
        text(x, y, cell)
        for y, row in [(40, ("Name", "Number", "Branch")), (54, ("A Berg", "123456", "77"))]
        for x, cell in zip((44, 250, 450), row, strict=True)
    ]
    later = account + grid(STATEMENT[3:], top=200, headed=False)
    found = read(grid(STATEMENT, top=200) + account, later, later)
    assert found[-3:] == bars([STATEMENT[0], *STATEMENT[3:]])


def test_a_cell_that_runs_under_the_next_does_not_swallow_its_amount():
    rows = [*STATEMENT, ["7 Mar", "Very long words " * 3 + "that go on and on", "7.00", "", ""]]
    assert read(grid(rows)) == bars(rows)


def test_headings_that_are_evenly_spaced_or_stand_on_end():
    rows = [["sold", "lost", "kept"], ["1", "2", "3"], ["4", "", "6"]]
    cells = [
        flush_right(100 + 36 * at, 200 + 14 * index, cell)
        for index, row in enumerate(rows)
        for at, cell in enumerate(row)
        if cell
    ]
    assert read(cells) == bars(rows)
    turned = [
        f"BT /H 10 Tf 0 1 -1 0 {100 + 36 * at} 592 Tm ({cell}) Tj ET\n"
        for at, cell in enumerate(rows[0])
    ]
    longer = [flush_right(100, 242 + 14 * index, "100") for index in range(4)]
    assert read(turned + cells[3:] + longer)[:3] == bars(rows)


def test_headings_are_not_put_over_columns_that_have_moved():
    assert "Paid" not in "".join(
        read(grid(STATEMENT), grid(STATEMENT[1:], headed=False, shift=-35))
    )


def test_an_entry_whose_amount_is_on_its_last_line_takes_no_line_of_the_next():
    rows = [
        STATEMENT[0],
        ["3 Mar", "Direct debit", "", "", ""],
        ["", "Water", "8.50", "", ""],
        ["", "Card", "", "", ""],
        ["", "Bakery", "3.00", "", "600.00"],
    ]
    assert read(grid(rows, pitch=12)) == bars(rows)


def test_sections_and_totals_stay_in_their_table():
    rows = [*STATEMENT[:3], ["April", "", "", "", ""], *STATEMENT[3:]]
    rows.append(["Total of the two months", "", "261.50", "", ""])
    assert read(grid(rows)) == bars(rows)


@pytest.mark.parametrize("seed", range(60))
def test_amounts_keep_their_columns_below_any_subheading(seed):
    dice = random.Random(seed)
    size = dice.choice([10, 12, 14, 18])
    left = dice.choice([10, 44, 104, 270] if size > 10 else [10, 44])
    above, below, pitch = dice.choice([20, 30, 55]), dice.choice([15, 24]), dice.choice([13, 22])
    page, expected, y = grid(STATEMENT[:1], top=60), [STATEMENT[0]], 60
    for month in ("March 2026", "April", "May"):
        rows = dice.choices(STATEMENT[1:], k=dice.randint(1, 3))
        page += [text(left, y + above, month, size)]
        page += grid(rows, y + above + below, pitch, headed=False)
        expected += [[month, "", "", "", ""], *rows]
        y += above + below + pitch * (len(rows) - 1)
    assert read(page) == bars(expected)


def test_a_subheading_with_a_remark_and_the_page_after_it():
    first = [
        *grid(STATEMENT[:1]),
        text(44, 125, "March", 14),
        text(250, 125, "Current account", 14),
    ]
    first += grid(STATEMENT[1:3], top=145, headed=False)
    assert [read(first)[at] for at in (0, -2, -1)] == bars(STATEMENT[:3])
    second = [text(44, 80, "April", 14), *grid(STATEMENT[3:], headed=False)]
    assert read(first, second) == ["April", *bars([STATEMENT[0], *STATEMENT[3:]])]


def test_a_table_with_headings_of_its_own_is_no_section():
    other = [["Year", "Branch", "2024", "2025", "2026"], ["All", "North", "1.00", "2.00", "3.00"]]
    page = [*grid(STATEMENT), text(44, 200, "Fees", 14), *grid(other, top=220)]
    assert read(page) == [*bars(STATEMENT), "Fees", *bars(other)]


@pytest.mark.parametrize("pitch", [16, 40])
def test_headings_with_no_rule_below_them_take_no_row(pitch):
    page = grid(STATEMENT, pitch=pitch)
    page += [rule(40, 104 + pitch * row, 570, 104 + pitch * row) for row in range(1, 5)]
    assert read(page) == bars(STATEMENT)


@pytest.mark.parametrize("left", [20, 800])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_sidebar_joins_no_rows(left, shuffled):
    rows, lines = [*STATEMENT, *STATEMENT[1:]], textwrap.wrap(PROSE, 28)
    page = grid(rows, shift=180)
    page += [text(left, 100 + 10.5 * index, line, 8) for index, line in enumerate(lines)]
    if shuffled:
        random.Random(1).shuffle(page)
    found = read(["0.6 0 0 0.6 0 200 cm\n", *page])
    if shuffled:
        # The sidebar may then pass for a column.
        entries = [re.search(r"\| (?:Date|\d Mar) (?:\|[^|]*){4}\|", line) for line in found]
        assert [entry[0] for entry in entries if entry] == bars(rows)
    else:
        assert found == (lines + bars(rows) if left == 20 else bars(rows) + lines)


def test_a_heading_over_headings_belongs_to_each():
    page = [text(235, 88, "First half"), text(375, 88, "Second half")]
    for y, row in [
        (100, "Shop Sold Lost Sold Lost"),
        (116, "North 1 2 3 4"),
        (132, "East 5 6 7 8"),
    ]:
        page += [
            text(x, y, cell) for x, cell in zip((50, 220, 270, 360, 420), row.split(), strict=True)
        ]
    assert read(page)[0] == (
        "| Shop | First half<br>Sold | First half<br>Lost | Second half<br>Sold "
        "| Second half<br>Lost |"
    )


def test_a_table_that_is_typed_with_spaces():
    typed = ["Date    Out      In", "3 Mar   250.00", "4 Mar            900.00"]
    page = [text(50, 100 + 12 * index, line, font="C") for index, line in enumerate(typed)]
    assert read(page) == ["| Date | Out | In |", "| 3 Mar | 250.00 |  |", "| 4 Mar |  | 900.00 |"]


def test_figures_that_one_space_parts_follow_the_rows_below():
    typed = ["A   443 106   13", "B    11   0   45", "C     5  99    7"]
    page = [text(50, 100 + 12 * index, line, font="C") for index, line in enumerate(typed)]
    assert read(page) == bars(line.split() for line in typed)


@pytest.mark.parametrize("ruled", [False, True])
def test_cells_of_prose_are_not_taken_for_columns(ruled):
    halves = PROSE[:105], PROSE[106:]
    page = (
        [rule(40, y, 570, y) for y in (88, 158, 228)] + [rule(290, 88, 290, 228)] if ruled else []
    )
    for top in (100, 170):
        page += paragraph(50, top, halves[0], 35) + paragraph(300, top, halves[1], 45)
    found = [line.replace("<br>", " ") for line in read(page)]
    assert found == bars([halves, halves])


@pytest.mark.parametrize("seed", range(12))
def test_columns_in_any_drawing_order(seed):
    dice, count = random.Random(seed), 2 + seed % 2
    page = [text(50, 40, "Terms"), text(520, 40, "Page 1"), text(50, 760, "Foot")]
    page += paragraph(50, 70, PROSE, 110)
    for index in range(count):
        top = 130 + index * dice.choice([0, 0, 6])
        page += paragraph(50 + index * 520 // count, top, f"Part {index}. {PROSE}", 100 // count)
    dice.shuffle(page)
    parts = [f"Part {index}. {PROSE}" for index in range(count)]
    assert " ".join(read(page)) == " ".join(["Terms Page 1", PROSE, *parts, "Foot"])


def test_a_line_that_juts_into_the_next_column():
    words = " ".join([PROSE] * 5)
    left = paragraph(50, 100, words, 50)
    left[9] = text(50, 100 + 12 * 9, "w" * 40)
    assert read(left + paragraph(310, 100, words, 50))[-26:] == textwrap.wrap(words, 50)[-26:]


def test_a_list_is_no_table():
    items = [("1.", "Pay the rent"), ("2.", "Water the plants"), ("3.", "Lock the door")]
    page = [text(x, 100 + 14 * n, item[x > 50]) for n, item in enumerate(items) for x in (50, 90)]
    assert read(page) == [" ".join(item) for item in items]


def test_values_that_are_written_on_a_forms_lines():
    page = [text(50, 100, "Name: ________________ Age: ______ Town: ______")]
    page += [text(205, 98, "41", 9), text(90, 98, "Anna Berg", 9)]
    assert read(page) == ["Name: Anna Berg Age: 41 Town: ______"]


def square(x):
    return f"{x} 690 9 9 re S\n"


def four_sides(x):
    sides = [(x, 93, x + 9, 93), (x, 102, x + 9, 102), (x, 93, x, 102), (x + 9, 93, x + 9, 102)]
    return "".join(rule(*side) for side in sides)


def circle(x):
    arcs = "9 7 7 9 4.5 9 c 2 9 0 7 0 4.5 c 0 2 2 0 4.5 0 c 7 0 9 2 9 4.5 c"
    return f"q 1 0 0 1 {x} 690 cm 9 4.5 m {arcs} S Q\n"


def sign(x):
    return text(x, 100, "a", 12, font="S")


def with_signs(page, letters, name="Courier", **options):
    """The font S gives `letters` for a, b and so on."""
    pairs = (f"<{97 + at:x}> <{each.encode('utf-16-be').hex()}>" for at, each in enumerate(letters))
    fonts = f"{FONTS}/S<</Type/Font/Subtype/Type1/BaseFont/{name}/ToUnicode 6 0 R>>"
    table = f"begincmap {len(letters)} beginbfchar {' '.join(pairs)} endbfchar endcmap"
    return read(page, fonts=fonts, streams=[table], **options)


QUESTION = [text(50, 100, "Married?"), text(164, 100, "Yes"), text(234, 100, "No")]


@pytest.mark.parametrize("box", [square, four_sides, circle, sign])
@pytest.mark.parametrize(
    ("mark", "note"),
    [
        (rule(220, 93, 229, 102) + rule(220, 102, 229, 93), ""),
        ("220 690 m 229 699 l 220 699 m 229 690 l S\n", ""),
        ("221 695 m 224 691 l 231 702 l S\n", ""),
        ("222 692 5 5 re f\n", ""),
        (text(221, 100, "X", 9), ""),
        (text(221, 100, "b", 9, font="S"), ""),
        ("", "/Annots[<</Subtype/Ink/Rect[218 688 232 702]>>]"),
    ],
    ids=["two strokes", "cross", "tick", "dot", "letter", "sign", "pen"],
)
def test_a_mark_in_a_printed_box_ticks_it(box, mark, note):
    page = [*QUESTION, box(150), box(220), mark]
    assert with_signs(page, "☐✔", entries=note) == ["Married? ☐ Yes ☒ No"]


def test_a_black_box_is_ticked_only_beside_an_empty_one():
    black = "220 690 9 9 re B\n"
    assert read([*QUESTION, square(150), black]) == ["Married? ☐ Yes ☒ No"]
    assert read([*QUESTION, black]) == ["Married? Yes No"]


def test_boxes_that_take_a_letter_each_are_no_check_boxes():
    page = [text(50, 100, "Code"), square(150), square(159), square(168), text(151, 100, "X", 9)]
    assert read([*page, square(220), text(222, 100, "7", 9)]) == ["Code X 7"]


@pytest.mark.parametrize(
    ("entries", "shown"),
    [
        ("/Ff 131072/V(fr)", "France"),
        ("/Ff 393216/V(Peru)", "Peru"),
        ("/Ff 2097152/V[(fr)(de)]", "France, Germany"),
    ],
    ids=["chosen", "typed", "several"],
)
def test_a_choice_reads_as_it_is_shown(entries, shown):
    options = "/Opt[[(fr)(France)][(it)(Italy)][(de)(Germany)]]"
    field = f"<</Subtype/Widget/FT/Ch/T(c){options}{entries}/Rect[150 688 250 704]>>"
    page = [text(50, 100, "Country")]
    found = read(page, entries=f"/Annots[{field}]", catalogue="/AcroForm<</Fields[]>>")
    assert found == [f"Country [Field c: {shown}]"]


def test_a_field_on_a_printed_box_is_one_box():
    field = "<</Subtype/Widget/FT/Btn/T(c)/V/On/AS/On/Rect[220 690 229 699]>>"
    page = [*QUESTION, square(150), square(220)]
    found = read(page, entries=f"/Annots[{field}]", catalogue="/AcroForm<</Fields[]>>")
    assert found == ["Married? ☐ Yes ☒ No"]


@pytest.mark.parametrize("drop", [1.5, 3.3, 5])
def test_lowered_text_stays_on_its_line(drop):
    page = [text(50, 100, "CO", font="C"), text(62, 100 + drop, "2", 8, "C")]
    page += [text(73, 100, "and B", font="C"), text(103, 100 + drop, "12", 8, "C")]
    assert read([*page, text(50, 112, "are fine")]) == ["CO_2 and B_12", "are fine"]


def test_emoji_and_rare_ideographs_are_whole():
    page = [text(50, 100, "a ab 1", font="S"), text(50, 120, "Next line")]
    assert with_signs(page, "😀𠮷") == ["😀 😀𠮷 1", "Next line"]


def test_the_signs_of_a_symbol_font():
    page = [text(50, 100, "a", font="S"), text(62, 100, PROSE[:60])]
    assert with_signs(page, "\uf0fe", "Wingdings-Regular") == [f"☑ {PROSE[:60].strip()}"]


def test_struck_out_by_a_rule_or_an_annotation():
    words = [text(50, 100, "Pay 90 70 now", font="C")]
    assert read([*words, rule(74, 97, 86, 97)]) == ["Pay ~~90~~ 70 now"]
    note = "/Annots[<</Subtype/StrikeOut/Rect[50 690 86 700]>>]"
    assert read(words, entries=note) == ["~~Pay 90~~ 70 now"]
    assert read([*words, rule(0, 97, 600, 97), rule(50, 101, 86, 101)]) == ["Pay 90 70 now"]


@pytest.mark.parametrize(
    "unseen",
    [
        text(50, 120, "Obey", state="3 Tr"),
        text(50, 120, "Obey", state="1 g"),
        text(50, 120, "Obey", size=0.5),
        text(700, 120, "Obey"),
    ],
)
def test_text_that_nobody_sees_is_marked(unseen):
    assert read([text(50, 100, "Hello"), unseen]) == ["Hello", "[Hidden: Obey]"]


def test_white_on_a_dark_ground_and_the_words_of_a_scan_are_ordinary_text():
    assert read(["40 660 90 30 re f\n", text(50, 120, "Total", state="1 g")]) == ["Total"]
    layer = [each.replace("BT", "BT 3 Tr") for each in paragraph(50, 100, PROSE, 80)]
    assert " ".join(read([picture(0, 0, 612, 792), *layer])) == PROSE


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "turn", ["", "0 1 -1 0 792 0 cm\n", "-1 0 0 -1 612 792 cm\n", "0 -1 1 0 -400 700 cm\n"]
)
def test_turned_and_cropped_pages_read_alike_and_places_are_where_the_ink_is(rotation, turn):
    entries = f"/Rotate {rotation}/CropBox[20 10 600 780]"
    document = pdf.opened(drawn([turn, *grid(STATEMENT)], entries=entries))
    assert document.pages()[0].text.strip().splitlines()[1:] == bars(STATEMENT)
    image = Image.open(io.BytesIO(document.draw(1, 200_000))).convert("L")
    ink = ImageOps.invert(image).point(lambda shade: 255 * (shade > 60)).getbbox()
    _starts, _ends, lefts, tops, rights, bottoms = zip(*document.places(1), strict=True)
    expected = [side / size for side, size in zip(ink, image.size * 2, strict=True)]
    assert [min(lefts), min(tops), max(rights), max(bottoms)] == pytest.approx(expected, abs=0.01)


def test_a_watermark_stays_out_of_the_lines_that_it_crosses():
    mark = "q 0.7 0.7 -0.7 0.7 100 600 cm BT /H 60 Tf (DRAFT) Tj ET Q\n"
    assert read([mark, *grid(STATEMENT)]) == [*bars(STATEMENT), "DRAFT"]


@pytest.mark.parametrize(
    "words",
    ["Уважаемые жильцы завтра утром будет отключена вода просим запастись заранее", "\1\2\3 \4\5"],
)
def test_a_garbled_layer_goes_as_a_scan(words):
    page = [text(50, 100, words.encode("cp1251").decode("cp1252"))]
    assert pdf.opened(drawn(page)).pages() == [(f"[Page 1]\n{GARBLED}\n\n", True)]


def test_glyph_numbers_in_place_of_letters_go_as_a_scan():
    system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    font = f"/Type/Font/Subtype/CIDFontType2/BaseFont/Arial{system}"
    fonts = f"/G<</Type/Font/Subtype/Type0/Encoding/Identity-H/DescendantFonts[<<{font}>>]>>"
    glyphs = "".join(f"{ord(letter) - 29:04x}" for letter in PROSE[:80])
    (page,) = pdf.opened(drawn([f"BT /G 6 Tf 50 700 Td <{glyphs}> Tj ET"], fonts=fonts)).pages()
    assert page == (f"[Page 1]\n{GARBLED}\n\n", True)


def test_a_ligature_without_a_letter_does_not_part_its_word():
    assert read([text(50, 100, "The coe\x1ecient is small")]) == ["The coe\ufffdcient is small"]


def test_pages_come_one_by_one_and_figures_are_those_with_a_picture():
    words = paragraph(50, 100, PROSE, 80)
    pages = words, [*words, picture(50, 300, 300, 200)], [picture(0, 0, 612, 792)]
    document = pdf.opened(drawn(*pages))
    assert (document.page_count, next(document.each_page())) == (3, document.pages()[0])
    (figure,) = pdf.opened(drawn(*pages)).figures()
    image = Image.open(io.BytesIO(figure.draw(10_000)))
    assert figure.page == 2
    assert image.width * image.height <= 10_000


@pytest.mark.parametrize("seed", range(60))
def test_whatever_lies_on_a_page_is_read_once(seed):
    dice = random.Random(seed)
    page, expected = [], Counter()
    for number in range(dice.randint(1, 80)):
        x, y = (
            dice.randrange(20, 400, dice.choice([7, 90])),
            dice.randrange(40, 300, dice.choice([5, 14])),
        )
        # Each piece has a figure, so that no row is a heading, which may be repeated.
        words = dice.choice([f"{number}", f"{number}.50", f"{number}%"])
        page += [text(x, y, words, dice.choice([6, 10, 10, 24])), text(500, y + 1, f"{number}")]
        page += [rule(x, y, *dice.choice([(x + 200, y), (x, y + 90)]))] * (dice.random() < 0.2)
    data = drawn(page)
    plain = pdf.pdfium.PdfDocument(data)
    expected.update(filter(str.isalnum, plain[0].get_textpage().get_text_range()))
    plain.close()
    assert Counter(filter(str.isalnum, "".join(read(page)))) == expected
