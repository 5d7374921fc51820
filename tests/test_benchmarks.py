from benchmarks import texts
from benchmarks.table import Row, at_least, at_most, share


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
