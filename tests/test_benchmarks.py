import json

from benchmarks import source_rows, texts, xquad
from benchmarks.table import Row, at_least, at_most, share
from bonsai_desktop.system.home import Home
from tests.support.manuals import filler


def test_a_row_is_met_only_against_every_peer():
    peers = {"slow": [40, 50, 60], "quick": [10]}
    assert str(Row("Wait", "s", [1, 1, 9], peers, share(20))) == (
        "| Wait | 1 s (1 to 9) | slow: 50 s (40 to 60); quick: 10 s | 1/50.0; 1/10.0 "
        "| at most 1/20 | MISSED |"
    )
    assert not Row("Wait", "s", [1, 1, 9], peers, share(10)).missed
    assert Row("Speed", "", [94], {"bare": [100]}, at_least(0.95)).missed


def test_a_row_without_a_peer_is_judged_by_its_worst_run():
    assert Row("Tokens", "", [18, 18, 4_000], {}, at_most(64)).missed


def test_the_long_reply_is_as_described():
    reply = texts.long_reply()
    assert len(reply) == 30_000 and "".join(texts.as_tokens(reply)) == reply
    assert reply.count("```") % 2 == 0
    assert all(reply.count(mark) > 15 for mark in ("## ", "```python", "| --- |", "**: "))


async def test_recall_counts_the_place_of_the_answer_and_not_its_words(tmp_path):
    def paragraph(context, question):
        answer = {"text": "Oslo", "answer_start": context.index("Oslo")}
        return {"context": context, "qas": [{"question": question, "answers": [answer]}]}

    between = {"context": " ".join(map(filler, range(30))), "qas": []}
    # The second question finds the first paragraph, which has the same word.
    missed = paragraph("She was born in Oslo.", "Zeppelin?")
    paragraphs = [paragraph("The  zeppelin landed in Oslo.", "Zeppelin?"), between, missed]
    xquad.file_of(tmp_path, "en").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    (home := Home.at(tmp_path / "home")).create()
    articles, questions = source_rows.articles_in(tmp_path, tmp_path, "en")
    assert await source_rows.recall_of(home, articles, questions) == 50
