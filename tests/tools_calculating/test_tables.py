"""Tables as people save them. Read in this process."""

import datetime
import json
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

from bonsai_desktop.documents.readers.jobs import ReadRequest, table_copies
from bonsai_desktop.documents.readers.worker import read
from bonsai_desktop.documents.tables.doubts import explained
from bonsai_desktop.documents.tables.table import Table
from tests.support.documents import saved

FILES = Path(__file__).parents[1] / "documents" / "files"
HEAD = "Date,Payee,Amount\n"
BODY = "2026-01-05,Bakery,8.5\n2026-01-17,Garage,1240.4\n2026-02-03,Florist,20\n"
ROWS = [
    ["2026-01-05", "Bakery", 8.5],
    ["2026-01-17", "Garage", 1240.4],
    ["2026-02-03", "Florist", 20],
]


def tables_of(data, name="a.csv"):
    """Of each table, the columns' names, the rows, and the doubts."""
    outlines, rows = table_copies(name)
    data = data.encode() if isinstance(data, str) else data
    facts, copies = read(data, ReadRequest([outlines, rows]))
    tables = [*map(Table.from_json, copies[outlines])]
    assert facts["rows"] == sum(len(json.loads(each)) for each in copies[rows])
    return [
        (
            [c.name for c in table.columns],
            json.loads(each),
            " ".join(explained(table, table.columns)),
        )
        for table, each in zip(tables, copies[rows], strict=True)
    ]


def column(*cells, heading="Value", delimiter="\t"):
    lines = [f"Item{delimiter}{heading}", *(f"n{at}x{delimiter}{c}" for at, c in enumerate(cells))]
    [(_names, rows, doubts)] = tables_of("\n".join(lines))
    return [row[1] for row in rows], doubts


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        HEAD + BODY,
        "My spending\n\n" + HEAD + "\n" + BODY.replace("\n", "\n,,\n"),
        "My spending,,\nAccount,12345678,\nFrom,2026-01-01,\n\n" + HEAD + BODY,
        "Owner,Ann Lee\nBank,Example\n" + HEAD + BODY,
        "sep=|\n" + (HEAD + BODY).replace(",", "|"),
        "Date;Payee;Amount\n05.01.2026;Bakery;8,50 €\n"
        "17.01.2026;Garage;1.240,40 €\n3.2.26;Florist;20,-",
        'Date,Payee,Amount\n1/5/2026,Bakery,$8.50\n1/17/2026,Garage,"$1,240.40"\n2/3/26,Florist,20',
        HEAD + BODY + "Total,,1268.9\n",
        HEAD + BODY + "\n,,1268.9\n",
        HEAD + BODY + "\nGrand total:,,1268.90\n\nPrices include tax.\n",
        HEAD + BODY + "2026-02-28,Total,1268.9\nSource: the bank\n",
        HEAD + "Total,,1268.9\n" + BODY,
        HEAD + BODY.replace("2026-02", "January total,,1248.9\n2026-02") + "February total,,20\n",
        HEAD + BODY.replace("2026-02", HEAD + "2026-02"),
        HEAD + BODY.replace("2026-02", "\n" + HEAD + "2026-02"),
        HEAD + BODY.replace("2026-02", "February,,\n2026-02"),
    ],
)
def test_the_same_table_however_it_is_saved(text):
    assert tables_of(text) == [(["date", "payee", "amount"], ROWS, "")]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200.50", "1,200", "(3.00)", "4-", "−5"], [1200.5, 1200, -3, -4, -5]),
        (["1.200,5", "1.200", "0,125"], [1200.5, 1200, 0.125]),
        (["1\u202f200,50 zł", "7 zł"], [1200.5, 7]),
        (["CHF 1'200.–", "CHF 0.5"], [1200, 0.5]),
        (["₹12,34,567.5", "-₹3", "₹-4", "₹ -"], [1234567.5, -3, -4, None]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["1.5E+3", "４．２５", "n/a", ""], [1500, 4.25, None, None]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["TRUE", "false"], [1, 0]),
        (["01234", "12345"], ["01234", "12345"]),
        (["12345678901234567", "1"], ["12345678901234567", "1"]),
        (["500 g", "1 kg"], ["500 g", "1 kg"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["12B", "7A"], ["12B", "7A"]),
        (["5 Jan 2026", "January 5th, 2026", "05-Jan-26", "Mon, 5 Jan 2026"], ["2026-01-05"] * 4),
        (["5. März 2026", "5 de marzo de 2026", "2026年3月5日", "2026/3/5"], ["2026-03-05"] * 4),
        (["2026-01-05T17:30:00Z", "Jan 5, 2026 5:30 PM"], ["2026-01-05 17:30:00"] * 2),
        (["01/02/2026", "13/02/2026"], ["2026-02-01", "2026-02-13"]),
    ],
)
def test_a_column_that_tells_how_it_is_spelt(cells, values):
    assert column(*cells) == (values, "")


@pytest.mark.parametrize(
    ("cells", "options", "values", "said"),
    [
        (["1,200", "7"], {}, [1200, 7], "1,200 was read as 1200"),
        (["1.200", "7"], {}, [1.2, 7], "1.200 was read as 1.2."),
        (["1.200", "7"], {"delimiter": ";"}, [1200, 7], "1.200 was read as 1200"),
        (["01/02/2026", "03/02/2026"], {}, ["2026-01-02", "2026-03-02"], "month first"),
        (
            ["1/1/26", "11/1/26", "2/2/26"],
            {},
            ["2026-01-01", "2026-01-11", "2026-02-02"],
            "day first",
        ),
        (["46027", "20260106"], {"heading": "Date"}, ["2026-01-05", "2026-01-06"], "46027 was"),
        (["$5", "€6"], {}, [5, 6], "mixes units ($, €)"),
        (["5", "6", "about 7"], {}, [5, 6, None], "1, such as “about 7”"),
        (
            ["2026-01-05", "2026-01-06", "2026-02-30"],
            {},
            ["2026-01-05", "2026-01-06", None],
            "no date",
        ),
    ],
)
def test_an_ambiguous_column_says_how_it_was_read(cells, options, values, said):
    found, doubts = column(*cells, **options)
    assert found == values
    assert said in doubts


def test_what_is_no_number_is_kept_in_a_column_of_its_own():
    [(names, rows, _doubts)] = tables_of("Room,Beds\n101,1\n102,2\n103A,2\n")
    assert (names, rows[2]) == (["room", "beds", "room_as_written"], [None, 2, "103A"])


def test_a_firm_named_total_is_no_total():
    [(_names, rows, doubts)] = tables_of(HEAD + BODY + "2026-02-04,Total,60\n")
    assert (len(rows), doubts) == (4, "")
    [(_names, rows, doubts)] = tables_of("Shop,Paid\nAldi,5\nTotal Fitness,30\nLidl,7\n")
    assert len(rows) == 3
    assert "“Total Fitness” counts like any other" in doubts


def test_a_total_that_does_not_add_up_is_left_out_and_named():
    [(_names, rows, doubts)] = tables_of(HEAD + BODY + "Total,,999\n")
    assert rows == ROWS
    assert "“Total” was left out" in doubts


def test_names_need_no_quotes():
    [(names, _rows, _doubts)] = tables_of(
        "Group,Unit price (€),2024,Größe,VAT %,Größe\nx,1,5,3,9,2\n"
    )
    assert names == ["group_", "unit_price", "_2024", "größe", "vat_percent", "größe_2"]


def test_one_column_words_alone_and_no_headings():
    assert tables_of("Amount\n1,50\n2,25\n") == [(["amount"], [[1.5], [2.25]], "")]
    assert tables_of("Name,Town\nAnn,Oslo\nBo,Oslo\n")[0][1] == [["Ann", "Oslo"], ["Bo", "Oslo"]]
    assert tables_of("Title,Year\nAlien,1979\nUp,2009\n")[0][1] == [["Alien", 1979], ["Up", 2009]]
    [(names, rows, doubts)] = tables_of(BODY)
    assert (names, rows) == (["column_1", "column_2", "column_3"], ROWS)
    assert "No headings" in doubts


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Item,Cost\nTea,n/a\nJam,2\nEgg,3\n", [["Tea", None], ["Jam", 2], ["Egg", 3]]),
        (
            "Item,Cost\nTea,1\nJam,2\n\nEgg,n/a\nHam,3\n",
            [["Tea", 1], ["Jam", 2], ["Egg", None], ["Ham", 3]],
        ),
        ("Who,Mark\nAnn,Good\nBo,Average\n", [["Ann", "Good"], ["Bo", "Average"]]),
        ("Who,Town\nAnn,Oslo\n\nBo,\n", [["Ann", "Oslo"], ["Bo", None]]),
        ("Land,2026-01-01,2026-02-01\nN,5,6\nS,7,9\n", [["N", 5, 6], ["S", 7, 9]]),
        ("Who,Sales to date\nAnn,30000\n", [["Ann", 30000]]),
        (
            "Who,Pay\nAnn,1\nBo,2\n\nCy,unknown\nDi,4\n",
            [["Ann", 1, "1"], ["Bo", 2, "2"], ["Cy", None, "unknown"], ["Di", 4, "4"]],
        ),
        ("a,b\n1,1\n2,2\n3,3\n", [[1, 1], [2, 2], [3, 3]]),
        ("Item,Cost\n,EUR\nTea,1\nJam,2\n", [["Tea", 1], ["Jam", 2]]),
        ("Land,2024,2025\nPeru,2001,2002\nChad,5,6\n", [["Peru", 2001, 2002], ["Chad", 5, 6]]),
        (
            "Who,Note,Paid\nAnn,,\nBo,late,\nCy,,5\nDi,,7\n",
            [["Ann", None, None], ["Bo", "late", None], ["Cy", None, 5], ["Di", None, 7]],
        ),
        ("Who,Town,\nAnn,Oslo,new\nBo,Rome,\n", [["Ann", "Oslo", "new"], ["Bo", "Rome", None]]),
    ],
)
def test_data_that_look_like_something_else(text, rows):
    assert [found for _names, found, _doubts in tables_of(text)] == [rows]


def test_two_tables_one_below_the_other():
    first, second = tables_of(HEAD + BODY + "\nBudgets\nKind,Limit\nFood,300\nCar,150\n")
    assert (first[1], second[:2]) == (ROWS, (["kind", "limit_"], [["Food", 300], ["Car", 150]]))


def test_broken_rows_are_named():
    assert "wrong columns: 1" in tables_of(HEAD + BODY + "2026-03-01,Shop,1,200.50\n")[0][2]
    [(_names, rows, doubts)] = tables_of(HEAD + BODY.replace("Bakery", '"Bakery'))
    assert (rows, "quotation mark" in doubts) == (ROWS, True)


def test_only_a_file_named_so_is_delimited():
    assert tables_of(HEAD + BODY, "notes.txt") == []


def test_a_workbook_with_formats_merges_and_marks():
    book = workbook(
        ["Report"],
        [],
        ["Team", "Day", "Share", "Cost", "Code"],
        ["Red", datetime.date(2026, 1, 2), 0.07, 1.234, 42],
        [None, datetime.datetime(2026, 1, 3, 9), 0.5, None, 7],
        ["Blue", datetime.date(2026, 1, 4), 0.43, 0.1 + 0.2, 8],
        [None, None, None, "=SUM(D4:D6)"],
    )
    sheet = book.active
    for cells in ("A1:E1", "A4:A5", "D4:D5"):
        sheet.merge_cells(cells)
    for row in sheet["C4:E6"]:
        row[0].number_format, row[2].number_format = "0%", "0000"
    sheet.row_dimensions[5].hidden, sheet["A6"].font = True, Font(strike=True)
    book.create_sheet("About").append(["Exported today"])
    [(names, rows, doubts)] = tables_of(saved(book), "a.xlsx")
    assert names == ["team", "day", "share", "cost", "code"]
    assert rows == [
        ["Red", "2026-01-02", 0.07, 1.234, "0042"],
        ["Red", "2026-01-03 09:00:00", 0.5, None, "0007"],
        ["Blue", "2026-01-04", 0.43, 0.3, "0008"],
    ]
    assert doubts == "Hidden rows count too: 1. Rows with struck-out cells count too: 1."


def test_every_kind_of_workbook_gives_the_same_table():
    new, old, free = (
        tables_of((FILES / "office" / name).read_bytes(), name)[0]
        for name in ("ledger.xlsx", "ledger.xls", "ledger.ods")
    )
    assert new == old == free
    assert (new[0], len(new[1])) == (["team", "name", "pay", "note"], 4)


def test_headings_in_two_rows():
    book = workbook(["Shop", "Plan", None, "Actual"], [None, *["In", "Out"] * 2], ["A", 1, 5, 3, 9])
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        book.active.merge_cells(cells)
    [(names, rows, _doubts)] = tables_of(saved(book), "a.xlsx")
    assert (names, len(rows)) == (["shop", "plan_in", "plan_out", "actual_in", "actual_out"], 1)
