"""Text in every encoding, its pages, and web pages."""

import random
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bonsai_desktop.documents.readers.jobs import VERBATIM
from bonsai_desktop.documents.readers.refusals import UnreadableFileError
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.system.units import TOKENS_PER_PAGE
from tests.support.documents import pages_of, text_of

WRITTEN = {
    "cp1252": [
        "café",
        "Größe: 5 m²",
        "Price: 20 €",
        "£5",
        "It’s “fine” – really…",
        "¿Dónde está el niño?",
        "Le cœur a déjà été réparé à Noël.",
        "name;city\nJosé;São Paulo\nSøren;Århus\nMüller;Köln\n",
        "Não há ações",
    ],
    "cp1251": [
        "Привет",
        "Привет, мир!",
        "да",
        "имя;город\nИван;Москва\n",
        "Дякую, це моя їжа",
        "x = 1  # счётчик",
    ],
    "gbk": [
        "你好",
        "你好，世界",
        "姓名,城市\n张三,北京\n",
        "合同金额为500元。",
        "测试",
        "用Python写",
    ],
    "cp932": [
        "こんにちは",
        "東京都",
        "テスト",
        "名前,住所\n田中,大阪\n",
        "会議は3時からです。",
        "請求書",
    ],
    "big5": ["這是繁體中文。", "台北市", "謝謝你的幫忙"],
    "cp949": ["안녕하세요", "이름,주소\n김철수,서울\n"],
    "cp1250": ["Dziękuję, proszę usiąść", "Děkuji, přijdu ve čtvrtek", "Hétfőn jövök, első úr"],
    "cp1253": ["Καλημέρα κόσμε"],
    "cp1254": ["Teşekkürler, yarın görüşürüz"],
    "cp1255": ["שלום עולם"],
    "cp1256": ["مرحبا بالعالم"],
    "cp1257": ["Ačiū, labai gražu, vėliau"],
    "cp874": ["สวัสดีครับ"],
    "koi8_r": ["Привет, как дела?"],
    "mac_cyrillic": ["Дорогой друг, спасибо за письмо. Я приеду в четверг."],
    "mac_roman": ["Le cœur a déjà été réparé à Noël."],
    "cp866": ["Файл не найден"],
    "cp850": ["Datenträger für Größe"],
    "euc_jp": ["これは日本語です。"],
    "iso2022_jp": ["これは日本語です。"],
}
SAMPLES = [(encoding, text) for encoding, texts in WRITTEN.items() for text in texts]


@pytest.mark.parametrize(("encoding", "text"), SAMPLES)
def test_a_line_is_enough_to_tell_the_code_page(encoding, text):
    assert text_of(text.encode(encoding)) == text


def test_one_sign_at_the_end_of_a_long_file_is_read():
    text = "2024-03-01,Card payment to the corner shop,12.50\n" * 9_000 + "Total: £500 – it’s due"
    assert text_of(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_with_and_without_its_mark(encoding, mark):
    texts = [text for _, text in SAMPLES if len(text) > 4] + ["🙂 ok"]
    assert [text_of(f"{mark}{text}\r\n".encode(encoding)) for text in texts] == [
        f"{text}\n" for text in texts
    ]


def test_utf8_that_was_cut_off_is_utf8_still():
    assert text_of("Привет, дорогой мир".encode()[:-1]) == "Привет, дорогой ми\ufffd"
    assert text_of("Привет, дорогой".encode() + b"\xff end") == "Привет, дорогой\ufffd end"


@pytest.mark.parametrize(
    "text",
    [
        'a;b\n"1;5";"two\nlines"\n',
        "BMW is a make of car.\n",
        "MZ is another.\n",
        "GIF89a is a format.\n",
        "A PDF starts with %PDF-1.4 or so.\n",
        "\x1b[31mred\x1b[0m in a log\n",
        "<?xml version='1.0'?><order><svg/></order>",
        "<template><p>Hi</p></template><script>go()</script>",
        '<table name="people"><row age="3"/></table>',
        "<|im_end|>",
    ],
)
def test_text_stays_as_it_is(text):
    assert text_of(text.encode(), "file.png") == text


def test_a_stray_zero_is_marked_and_the_rest_is_read():
    assert text_of("the ca\0fé".encode()) == "the ca\ufffdfé"


def test_noise_is_never_taken_for_text():
    noise = random.Random(1)
    for size in range(64, 3_000, 59):
        with pytest.raises(UnreadableFileError):
            text_of(noise.randbytes(size))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.text("a 1,山\n", min_size=1, max_size=9), st.integers(1, 900))))
@example([(",a\n", 639)])
@example([("1,山", 278), ("1,\n", 659)])
@example([("a,a 山\n", 1), ("1,1\n", 900), ("\n", 1), ("a,山\n", 1), ("1,1\n", 900)])
def test_pages_lose_nothing_and_none_is_long(runs):
    text = "x" + "".join(piece * times for piece, times in runs)
    facts, pages = pages_of(text.encode())
    # How far the pages may have got. Lines that are alike can leave it open where a repeat ends.
    reached = {0}
    for page, tokens in zip(pages, facts["page_tokens"], strict=True):
        rest = page.removeprefix("[Table, continued]\n")
        if rest == page:
            assert 0 < tokens < TOKENS_PER_PAGE * 2
        # All that may be added is that mark and, after it, up to three lines from further up.
        ends = [0] if rest == page else [line.end() for line in re.finditer("\n", rest)][:3]
        reached = {
            done + len(rest) - end
            for done in reached
            for end in ends
            if f"\n{rest[:end]}" in f"\n{text[:done]}"
            and text.startswith(rest[end:], done)
            and 0 < estimate(rest[end:]) < TOKENS_PER_PAGE * 2
        }
    assert len(text) in reached


def test_each_further_page_of_a_csv_gets_its_headings_and_nothing_else():
    text = "Name,Amount\n" + "".join(f"Ann,{number}.50\n" for number in range(900))
    first, *others = pages_of(text.encode())[1]
    repeat = "[Table, continued]\nName,Amount\n"
    assert {page[: len(repeat)] for page in others} == {repeat}
    assert first + "".join(page[len(repeat) :] for page in others) == text


def test_pages_end_where_lines_do():
    lengths = random.Random(1)
    text = "".join("word " * lengths.choice([1, 9, 80, 500]) + "\n" for _ in range(300))
    facts, pages = pages_of(text.encode())
    assert {page[-1] for page in pages} == {"\n"}
    assert sum(facts["page_tokens"]) / len(pages) == pytest.approx(TOKENS_PER_PAGE, rel=0.25)


PAGE = """<!-- saved --><!DOCTYPE html><html><head><title>Prices</title><style>p{}</style>
<script>alert("no")</script></head><body><h2>Tea &amp;
  cake</h2><p>One <b>bold</b>word<br>at
<a href="https://example.org/a">our shop</a>, 5 m<sup>2</sup>
<ol start=3><li>First<ul><li>Inner</ul><li>Second</ol><pre>if a:
    b &lt; c</pre><table><caption>Menu</caption><tr><th>Kind<th colspan=2>Price
<tr><td rowspan=2>Tea<td>1|2<td><p>a<p>b<tr><td><td>4</table><img src=x alt="A cup">
</body></html>After the end"""


def test_a_web_page_is_what_its_reader_sees():
    assert text_of(PAGE.encode(), "page.txt") == (
        "# Prices\n\n## Tea & cake\n\nOne boldword\nat our shop (https://example.org/a), 5 m^2\n\n"
        "3. First\n  - Inner\n4. Second\n\n```\nif a:\n    b < c\n```\n\n"
        "Menu\n| Kind | Price | Price |\n| Tea | 1\\|2 | a<br>b |\n| Tea |  | 4 |\n\n"
        "[Picture: A cup] After the end\n"
    )


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (b"<p>Only a <i>part</i></p>", "Only a part\n"),
        ("<meta charset=windows-1251><p>я".encode("cp1251"), "я\n"),
        ("<meta charset=iso-8859-1><p>é".encode(), "é\n"),
        (b"<html>" + b"<font>a" * 1_500, "a" * 1_500 + "\n"),
        (b"<table><tr><td>Top<table><tr><td>1<td>2</table></table>", "Top\n\n| 1 | 2 |\n"),
        (b"<html><script>draw()</script>", "<html><script>draw()</script>"),
    ],
    ids=["part", "declared", "misdeclared", "unclosed", "layout", "program"],
)
def test_untidy_web_pages(source, text):
    assert text_of(source, "page.html") == text


@pytest.mark.parametrize(
    ("start", "markers"),
    [
        ("<ol type=a>", "a b"),
        ("<ol type=A start=27>", "AA AB"),
        ("<ol type=i start=4>", "iv v"),
        ("<ol reversed>", "2 1"),
        ("<ol type=a style='list-style: inside upper-roman'>", "I II"),
        ("<style>.c { list-style-type: lower-alpha }</style><ol class=c>", "a b"),
    ],
)
def test_items_keep_the_letters_that_the_text_calls_them_by(start, markers):
    expected = "{}. One\n{}. Two\n".format(*markers.split())
    assert text_of(f"{start}<li>One<li>Two</ol>".encode(), "page.html") == expected


def test_templates_and_pastes_keep_their_tags():
    assert text_of(PAGE.encode(), "index.php") == text_of(VERBATIM + PAGE.encode()) == PAGE
