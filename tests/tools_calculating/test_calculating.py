"""Real Monty and SQLite, each in its worker."""

import asyncio
from dataclasses import replace

import openpyxl
import psutil
import pytest

from bonsai_desktop.documents import attachments
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.tools import python, sql
from bonsai_desktop.tools.calculating.charting import NoChartError, chart_of
from bonsai_desktop.tools.calculating.jobs import Job, Limits
from bonsai_desktop.tools.calculating.python_worker import run
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.tools.tool import Surroundings, ToolError
from bonsai_desktop.ui.attachments.document_chip import DocumentChip
from tests.support.documents import saved

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "
SPENDING = (
    "Date;Category;Amount\n" + "01/02/2026;Car;0,10\n" * 4_119 + "01/03/2026;Food;1.200,00\n"
).encode() + b"Total;;1.611,90\n"


async def chat_with(home, temporary=False, **named):
    files = Attachments(home)
    added = [await files.add(data, name, temporary) for name, data in named.items()]
    return Surroundings(files, added)


def query(text, chat, **more):
    return sql.RunSql().run({"query": text, **more}, chat)


def code(text, chat, **more):
    return python.RunPython().run({"code": text, **more}, chat)


async def error_of(call):
    with pytest.raises(ToolError) as raised:
        await call
    return str(raised.value)


def in_monty(text, **limits):
    job = Job(text, Limits(**limits), {}, text_files={"a.txt": "leaf"}, data_rows=9)
    return run(job, {}, lambda: None)


async def test_a_sheet_is_read_once_and_asked_about(home, monkeypatch):
    chat = await chat_with(home, **{"Spending.csv": SPENDING})
    monkeypatch.setattr(attachments, "run_worker", None)
    asked = 'SELECT category, sum("Amount") AS spent FROM spending GROUP BY 1'
    outcome = await query(asked, chat, chart="bars", title="By kind")
    assert outcome.text.startswith("category,spent\nCar,411.9\nFood,1200\n")
    assert (outcome.line, outcome.remark) == ("Calculated from all 4,120 rows", "")
    assert outcome.chart == Chart(
        ChartKind.BARS, "By kind", ("category", "spent"), ("Car", "Food"), ((411.9, 1200),)
    )
    outcome = await query(
        "SELECT max(date), median(amount), count(*)/3200, '1/2' "
        "FROM spending WHERE category = 'car'",
        chat,
    )
    assert "count(*)/3200,'1/2'\n2026-02-01,0.1,1.2871875,1/2\n" in outcome.text
    assert outcome.remark == "In “Date”, 01/02/2026 was read with the day first, as 2026-02-01."
    assert outcome.remark in outcome.text
    assert (await query("SELECT count(*) FROM spending", chat)).line.endswith("4,120 rows")


async def test_a_wrong_query_is_an_error_that_helps(home, tmp_path):
    chat = await chat_with(home, **{"spending.csv": b"Kind,Amount\nCar,5\nFood,7\n"})
    for text, said in {
        'SELECT sum("amuont") FROM spending': "no such column: amuont",
        "SELECT sum(kind) FROM spending": "'Car' is text",
        "SELECT * FROM costs": "no such table",
        "SELECT strftime('%b', '2026-01-01')": "does not know '%b'",
        "DELETE FROM spending": "Only SELECT",
        f"ATTACH '{tmp_path / 'new.db'}' AS other": "Only SELECT",
    }.items():
        error = await error_of(query(text, chat))
        assert said in error
        assert error.endswith("Tables: spending(kind, amount)")
    assert not (tmp_path / "new.db").exists()


async def test_the_limits_of_a_query(home, monkeypatch):
    chat = await chat_with(home)
    monkeypatch.setattr(sql, "LIMITS", Limits(memory=5_000_000, characters=100))
    assert "memory limit" in await error_of(query(ENDLESS + "SELECT x FROM n ORDER BY -x", chat))
    outcome = await query(ENDLESS + "SELECT x, x FROM n LIMIT 500", chat, chart="lines")
    assert "of 500 rows" in outcome.text
    assert ("No chart" in outcome.text, outcome.chart, outcome.line) == (True, None, "Calculated")
    monkeypatch.setattr(sql, "LIMITS", Limits(seconds=0.01))
    assert "time limit" in await error_of(query(ENDLESS + "SELECT max(x) FROM n", chat))


async def test_what_a_model_is_told_stays_as_later_files_come(home):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Spending")):
        sheet.append(["Unit price"])
        sheet.append([5])
    named = {"spending.csv": SPENDING, "note.txt": b"Leaf", "book.xlsx": saved(book)}
    chat = await chat_with(home, **named)
    first, _note, later = chat.documents
    assert [each.rows for each in chat.documents] == [4_120, 0, 2]
    alone = await sql.describe_tables([first], chat.files)
    assert alone[first.sha256].splitlines() == [
        "Table spending (in Python, the file spending.csv). Rows: 4120.",
        'Columns: date (date as YYYY-MM-DD), category (text; one of "Car", "Food"), '
        "amount (number)",
        "First rows:",
        *['"2026-02-01", "Car", 0.1'] * 3,
        "Rows of totals that are not in the table: 1.",
        "In “Date”, 01/02/2026 was read with the day first, as 2026-02-01.",
    ]
    for copy in (home.cache / "texts").glob(f"{later.sha256}*"):
        copy.unlink()
    every = await sql.describe_tables([*chat.documents, first], chat.files)
    assert every == alone | {later.sha256: every[later.sha256]}
    assert "Table sheet (" in every[later.sha256]
    assert "Table spending_2 (" in every[later.sha256]


async def test_python_reads_a_temporary_chat_without_the_disk(home, tmp_path):
    chat = await chat_with(home, True, **{"My costs.csv": SPENDING, "note.txt": b"Leaf"})
    before = {*tmp_path.rglob("*")}
    text = """
import csv
print(open("note.txt").read())
counts = {}
for row in csv.DictReader(open("My costs.csv")):
    counts[row["category"]] = counts.get(row["category"], 0) + 1
counts"""
    outcome = await code(text, chat, chart="shares")
    assert outcome.text.startswith("Leaf\n{'Car': 4119, 'Food': 1}")
    assert (outcome.line, outcome.remark) == ("Calculated from all 4,120 rows", "")
    assert (outcome.chart.labels, outcome.chart.series) == (("Car", "Food"), ((4119, 1),))
    assert "my_costs.csv, note.txt" in await error_of(code("open('costs.xlsx')", chat))
    assert {*tmp_path.rglob("*")} == before


async def test_python_says_what_it_lacks(home):
    chat = await chat_with(home)
    outcome = await code("```python\n48271 * 9173\n```", chat)
    assert (outcome.text, outcome.line) == (str(48271 * 9173), "Calculated")
    error = await error_of(code("print('so far')\nimport pandas", chat))
    assert all(words in error for words in ("so far", "'pandas'", python.MODULES))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("result = 384 + 2917", "3301"),
        ("print('done')\nresult = 1", "done"),
        ("math.sqrt(49)", "7.0"),
        ("from datetime import datetime\ndatetime.strptime('1987', '%Y').year", "1987"),
    ],
)
def test_python_as_small_models_write_it(text, said):
    assert in_monty(text).text == said


async def test_no_result_is_not_called_a_calculation(home):
    assert "Nothing was printed" in await error_of(code("pass", await chat_with(home)))


def test_every_module_that_is_promised_is_there():
    assert in_monty(f"import {python.MODULES}\n'all'").text == "all"


@pytest.mark.parametrize(
    ("text", "limits", "said"),
    [
        ("while True: pass", {"seconds": 0.05}, "TimeoutError"),
        ("a = []\nwhile True: a.append('x' * 9999)", {"memory": 5_000_000}, "MemoryError"),
        ("def f(): return f()\nf()", {}, "RecursionError"),
        ("open('a.txt', 'w')", {}, "PermissionError"),
        ("import pathlib\npathlib.Path('a.txt').unlink()", {}, "PermissionError"),
        (f"open({__file__!r})", {}, "FileNotFoundError"),
        ("import socket", {}, "ModuleNotFoundError"),
    ],
)
def test_the_limits_of_python(text, limits, said):
    result = in_monty(text, **limits)
    assert result.failed
    assert said in result.text


def test_long_output_keeps_its_start_and_its_end():
    text = in_monty(
        "import time\ntime.sleep(99)\nfor n in range(9999): print(n)", characters=80
    ).text
    assert (text[:4], text[-4:], "Cut here" in text, len(text) < 140) == (
        "0\n1\n",
        "9998",
        True,
        True,
    )


async def test_stopping_ends_the_sandbox(home):
    running = asyncio.ensure_future(code("while True: pass", await chat_with(home)))
    while not (found := [p for p in psutil.Process().children(True) if "monty" in p.name()]):
        assert not running.done()
        await asyncio.sleep(0.05)
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    async with asyncio.timeout(5):
        while is_alive(found[0]):
            await asyncio.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "value",
    [
        "[('a', 1, 3), ('b', 2, None)]",
        "[['k', 'x', 'y'], ['a', 1, 3], ['b', 2, None]]",
        "[{'k': 'a', 'x': 1, 'y': 3}, {'k': 'b', 'x': 2}]",
        "{'a': {'x': 1, 'y': 3}, 'b': {'x': 2}}",
        "{'k': ['a', 'b'], 'x': [1, 2], 'y': [3, None]}",
        "import decimal\n[('a', 'x', decimal.Decimal(1)), ('b', 'x', 2), ('a', 'y', 3)]",
    ],
)
def test_the_shapes_that_make_a_chart(value):
    result = in_monty(value)
    chart = chart_of({"chart": "lines"}, result.headings, result.rows)
    assert (chart.labels, chart.series) == (("a", "b"), ((1, 2), (3, None)))
    assert Chart.from_json(chart.to_json()) == chart


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("bars", []),
        ("lines", [["a", 1]]),
        ("bars", [["a", "b"]]),
        ("shares", [["a", -1]]),
        ("map", [["a", 1]]),
    ],
)
def test_what_makes_no_chart(kind, rows):
    with pytest.raises(NoChartError):
        chart_of({"chart": kind}, ["k", "v"], rows)


async def test_a_chip_counts_rows(qt, home):
    [sheet] = (await chat_with(home, **{"spending.csv": SPENDING})).documents
    chip = DocumentChip(sheet.name)
    chip.describe(sheet)
    assert chip.accessibleName() == "spending.csv · 4,120 rows"
    chip.describe(replace(sheet, page_range=(1, 2)))
    assert "pages 1 to 2" in chip.accessibleName()
