"""Cutting into passages, and finding them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bonsai_desktop.chat.sources import question
from bonsai_desktop.documents.index import ranking, vectors
from bonsai_desktop.documents.index.index_file import IndexedFile, IndexFile
from bonsai_desktop.documents.index.passages import PASSAGE_TOKENS, cut_page, passage_text, spans
from bonsai_desktop.documents.index.ranking import Query, Scope, search
from bonsai_desktop.documents.index.terms import phrases_of
from bonsai_desktop.documents.tokens import estimate
from tests.support.manuals import filler


def index_of(*pages):
    (index := IndexFile(None)).create()
    index.put(IndexedFile("file"), [cut_page(page) for page in pages])
    return index


def best(index, asked, **more):
    found = search([Scope(index)], Query(phrases_of(asked), **more), 1)
    return found[0].passage.page if found else None


def test_a_common_word_orders_what_rarer_ones_found(monkeypatch):
    monkeypatch.setattr(ranking, "COMMON", 2)
    monkeypatch.setattr(ranking, "FINDING_PHRASES", 1)
    index = index_of("pump lid", "pump hose", "red hose", "old hose", *["door"] * 8)
    found = search([Scope(index)], Query(phrases_of("pump hose")), 5)
    assert [each.passage.page for each in found] == [2, 1]


def test_a_file_is_searched_or_favoured_behind_many_better_passages():
    index = index_of(*["pump lid"] * 2 * ranking.CANDIDATES)
    (other,) = index.put_all([(IndexedFile("other"), [cut_page("pump lid cap")])])
    only = frozenset([other.id])
    for scope in (Scope(index, only), Scope(index, favoured=only)):
        assert search([scope], Query(phrases_of("pump")), 1)[0].passage.file == other.id


PAGES = [
    "Error E-24: the hose is kinked.",
    "Error E42: the door is open. It runs for 24 hours on setting E.",
    "Die Kündigungsfrist beträgt drei Monate.",
    "押金在交还钥匙后三十天内退还。",
    "The rent is 1,200 dollars, to be paid in the Café.",
    "ค่าเช่าต้องจ่ายทุกเดือน",
    "किराया हर महीने देना है",
    *map(filler, range(5)),
]


@pytest.mark.parametrize(
    ("asked", "page"),
    [
        ("What does error E24 mean?", 1),
        ("e-24", 1),
        ("E024", 1),
        ("error e 24", 1),
        ("\uff25\uff12\uff14", 1),
        ("What is E-42?", 2),
        ("kundigungsfristen", 3),
        ("押金什么时候退还", 4),
        ("Who pays 1200?", 5),
        ("cafe", 5),
        ("ค่าเช่า", 6),
        ("किराया", 7),
        ("zebra", None),
    ],
)
def test_words_and_codes_are_found_however_they_are_typed(asked, page):
    assert best(index_of(*PAGES), asked) == page


@settings(max_examples=60)
@given(st.text() | st.text('"*():^-+ANDOR NEAR{}words\0山1'))
def test_no_question_is_taken_for_a_query(asked):
    assert best(index_of(f"{asked} marker"), f"marker {asked}") == 1


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "| a |\n", "山。", "x" * 500])))
def test_every_letter_is_in_a_passage(pieces):
    text = "".join(piece * 9 for piece in pieces)
    covered = {at for start, end in spans(text) for at in range(start, end)}
    assert all(at in covered or letter.isspace() for at, letter in enumerate(text))
    assert all(estimate(text[a:b]) <= 3 * PASSAGE_TOKENS for a, b in spans(text))


def test_a_passage_from_the_middle_of_a_table_has_its_headings():
    rows = "".join(f"| item {n} | {n}.50 | |\n" for n in range(200))
    text = f"[Sheet: March]\n| What | Out | In |\n| --- | --- | --- |\n{rows}"
    passages = [passage_text(text, *span) for span in spans(text)]
    assert len(passages) > 3
    assert all(p.startswith("[Sheet: March]\n| What | Out | In |\n|") for p in passages)


def test_a_word_is_as_rare_as_it_is_in_all_indexes_together():
    note, long = index_of("A pump."), index_of(*["The pump hums."] * 20, "The pump has a gasket.")
    found = search([Scope(note), Scope(long)], Query(phrases_of("pump gasket")), 2)
    assert (found[0].index, found[0].passage.page) == (long, 21)


def test_common_words_still_count(monkeypatch):
    monkeypatch.setattr(ranking, "COMMON", 2)
    monkeypatch.setattr(ranking, "FINDING_PHRASES", 1)
    assert best(index_of("red fox", "red hen", "red cow", "old hen"), "red hen") == 2


def test_a_file_that_is_replaced_is_found_no_more():
    index = index_of("old words")
    index.put(IndexedFile("file"), [cut_page("new words")])
    assert (best(index, "old"), best(index, "new")) == (None, 1)


def test_meaning_outweighs_a_word_that_two_languages_share():
    index = index_of("gift shop", "poison cabinet", "garden")
    ids = [at for at, _text in vectors.lacking(index, "one", 9)]
    vectors.put(index, zip(ids, [[0, 1], [1, 0.1], [-0.2, 1]], strict=True))
    assert best(index, "Gift", vector=[1, 0], embedder="one") == 2
    assert best(index, "Gift", vector=[1, 0], embedder="another") == 1


@pytest.mark.parametrize(
    ("asked", "pages"),
    [
        ("What is on page 70?", [70]),
        ("pp. 3-5", [3, 4, 5]),
        ("pages 3 and 9", [3, 9]),
        ("Was steht auf Seite 7?", [7]),
        ("第12页说了什么", [12]),
        ("第12章", []),
        ("It's 5 o'clock, and the step. 3 is done", []),
    ],
)
def test_named_pages(asked, pages):
    assert [n for span in question.named_pages(asked) for n in span] == pages


@pytest.mark.parametrize(
    ("asked", "whole"),
    [
        ("Summarise this", True),
        ("Can I have a short summary?", True),
        ("list every deadline", True),
        ("What is this document about?", True),
        ("Fasse das bitte zusammen", True),
        ("总结一下", True),
        ("Summarise your last answer", False),
        ("What does error E24 mean?", False),
        ("Does the summary on page 3 name a price?", False),
        ("Does the display show a summary after the cycle?", False),
        ("Is it about the deposit?", False),
    ],
)
def test_questions_about_the_whole(asked, whole):
    assert question.is_about_the_whole(asked) is whole
