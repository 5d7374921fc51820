import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bonsai_desktop.markdown import blocks
from bonsai_desktop.markdown.pieces import Kind, Run, Style
from bonsai_desktop.ui.markdown.incremental import GrowingMarkdown
from bonsai_desktop.ui.transcript.copying import selected_text
from bonsai_desktop.ui.transcript.formats import TABLE_HEADER
from tests.support.replies import document, pieces

FRAGMENTS = (
    *(
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "word ",
        "😀",
        "**",
        "*",
        "`",
        "```",
        "```py\n",
        "# ",
        "- ",
        "1. ",
    ),
    *(
        "2",
        "> ",
        "    ",
        "  ",
        "---",
        "===",
        "| a | b |\n",
        "|---|---|\n",
        "|",
        "[x](http://e.org)",
    ),
    *("$", "$$", "$$\n", "\\(", "\\)", "\\[", "\\]\n", "$x$", "$$y$$", "| $|z|$ |\n", "\u2029"),
    *("שלום ", "[x] ", "<br>"),
)
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


@settings(max_examples=400)
@given(markdown, st.integers(1, 9))
@example("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n\n| c |\n|---|\n\ntext\n\n1. a\n\n2. b", 1)
@example("a\n$$\nx\n===\n- y\n$$\nb\n\\[\n- c\n# d\n\n- e $$\n  f\n  $$", 1)
def test_streamed_in_any_pieces_equals_rendered_whole(qt, text, step):
    streamed = document(*(text[:end] for end in range(step, len(text), step)), text)
    whole = document(text)
    normal = text.replace("\r\n", "\n")
    assert [placed.piece for placed in streamed.placed] == blocks.pieces_of(blocks.parse(normal))
    assert streamed.document.toRawText() == whole.document.toRawText()
    assert streamed.height() == whole.height()


@settings(max_examples=100)
@given(st.sampled_from(["- a\n", "3. שלום\n\n"]), st.lists(markdown, max_size=3), st.integers(1, 9))
def test_a_long_list_is_finished_in_parts_and_ends_the_same(item, between, step):
    text = (item * 5).join(["", *between, "", ""]).replace("\r", "")
    growing, found = GrowingMarkdown(), []
    for end in range(0, len(text), step):
        found += growing.extend(text[:end], whole=False)[0]
    finished, unfinished = growing.extend(text, whole=True)
    assert found + finished + unfinished == blocks.pieces_of(blocks.parse(text))


def test_a_line_that_begins_with_a_long_number_is_shown_while_it_grows():
    [piece] = GrowingMarkdown().extend(line := "6" * 80 + "a", whole=False)[1]
    assert piece.runs[0].text == line


def test_only_the_last_item_of_a_long_list_stays_open():
    finished, [unfinished] = GrowingMarkdown().extend("1. a\n" * 99, whole=False)
    assert (len(finished), unfinished.marker) == (98, "99.")


def test_only_the_open_block_is_parsed_and_replaced(qt, monkeypatch):
    text = "A finished paragraph.\n\n" * 1000 + "```py\n" + "x = 1\n" * 10
    message, parsed, removed, real = document(text, text), [], [], blocks.parse
    monkeypatch.setattr(blocks, "parse", lambda text, *env: parsed.append(text) or real(text, *env))
    message.document.contentsChange.connect(lambda at, gone, new: removed.append(gone + new))
    message.advance(text + "y = 2", whole=False)
    assert max(map(len, parsed)) < 100
    assert 0 < sum(removed) < 20


@pytest.mark.parametrize(
    ("half", "whole"),
    [
        ("This is **bo", "This is **bo**"),
        ("This is **bold** and *", "This is **bold** and"),
        ("Call `fn(a*", "Call `fn(a*`"),
        ("2 * 3 and a*b", "2 * 3 and a*b"),
        ("See [docs](https://exa", "See docs"),
        ("Title\n-", "Title"),
        ("- [x", ""),
        ("So $x^2 + \\fr", "So"),
        ("So \\(a", "So"),
        ("So $a*b$ and **$c*d", "So $a*b$ and"),
        ("So **$a*b$ is", "So **$a*b$ is**"),
        ("So\n$$\nx\n= 1\n- y", "So"),
        ("It is $5 and then", "It is $5 and then"),
        ("Run `echo $HO", "Run `echo $HO`"),
        ("Text\n\n| a | b |\n|--", "Text"),
        ("```py\nx = 2**3\n``", "```py\nx = 2**3\n```"),
    ],
)
def test_half_written_markdown_already_looks_whole(half, whole):
    assert pieces(half, whole=False) == pieces(whole)


def test_html_pictures_and_odd_links_stay_text():
    text = '<img src="x"> ![cat](/pictures/cat.png) [a](ftp://e.org) '
    [piece] = pieces(f"{text}[b](https://e.org)")
    assert "".join(run.text for run in piece.runs) == f"{text}b"
    assert [run.link for run in piece.runs if run.link] == ["https://e.org"]


def test_structure_and_colours():
    heading, item, nested, code = pieces("## H\n3. **a**\n   - b\n```python\nreturn 1\n```")
    assert (heading.kind, heading.level) == (Kind.HEADING, 2)
    assert (item.marker, item.runs, nested.marker, nested.depth) == (
        "3.",
        (Run("a", Style.BOLD),),
        "◦",
        2,
    )
    assert code.runs == (Run("return ", colour="accent"), Run("1", colour="warning"))


def test_a_wide_table_keeps_its_words_whole_and_overflows(qt):
    message = document("| 1234567.89 " * 12 + "|\n" + "|-" * 12 + "|")
    message.fit_tables(600)
    assert message.overflows[0] > 400
    assert message.height() - TABLE_HEADER < 60
    message.fit_tables(3000)
    assert not message.overflows


def test_what_a_selection_copies(qt):
    message = document("😀 One\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n- x\n- y\n\n```\nk\n\n  l\n```")
    assert selected_text(message, 3, message.end()) == "One\n\na\tb\n1\t2\n\n• x\n• y\n\nk\n\n  l"
    table = message.placed[1].table
    assert (
        selected_text(message, *(table.cellAt(row, 1).lastPosition() for row in (0, 1))) == "b\n2"
    )


def test_task_boxes_and_a_break_in_a_cell_are_the_only_extras():
    todo, done, _header, row, text = pieces("- [ ] a\n- [X] b\n\n|h|\n|-|\n|c<br>d<i>|\n\ne<br>f")
    assert [(p.marker, p.runs) for p in (todo, done)] == [("☐", (Run("a"),)), ("☑", (Run("b"),))]
    assert "".join(run.text for run in row.cells[0]) == "c\u2028d<i>"
    assert text.runs == (Run("e<br>f"),)


def test_bold_and_addresses_beside_chinese_punctuation():
    [piece] = pieces("这是**“重点”**内容，**注意：**请看https://e.org。好")
    assert [run.text for run in piece.runs if run.style] == ["“重点”", "注意："]
    assert [run.link for run in piece.runs if run.link] == ["https://e.org"]


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("Python هي لغة برمجة", [True]),
        ("The word שלום means peace", [False]),
        ("- אחת שתיים\n- Python\n\nEnglish", [True, True, False]),
    ],
)
def test_a_block_keeps_to_the_side_of_its_language(text, sides):
    assert [piece.mirrored for piece in pieces(text)] == sides


def test_right_to_left_text_and_tables_start_on_the_right(qt):
    message = document("- שלום `f()` עולם\n\n| אחת | שתיים |\n|-|-|\n| א | ב |")
    word, code, first, second = (message.find(w)[0] for w in ("שלום", "f()", "אחת", "שתיים"))
    assert 560 < message.rect_at(word[0]).x() < 580
    assert 600 > message.rect_at(first[0]).x() > message.rect_at(second[0]).x() > 400
    assert message.rect_at(code[0] + 1).x() < message.rect_at(code[0] + 2).x()
    assert selected_text(message, *code) == "f()"
    assert selected_text(message, 0, message.end()) == "• שלום f() עולם\n\nאחת\tשתיים\nא\tב"
