"""A reply is written again to a wish, whole or in one passage."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.chat.differences import Change, differences, most_alike
from bonsai_desktop.chat.revision import Revision, span_in

LETTER = "Dear Sir,\n\nIt is **very bad** indeed. It is late.\n\n- One (late)\n- See [it](x.y) now"


@pytest.mark.parametrize(
    ("before", "selected", "found"),
    [
        ("", "It is very bad indeed.", (11, "It is **very bad** indeed.")),
        ("", "is very bad", (14, "is **very bad**")),
        ("", "very bad indeed", (17, "**very bad** indeed")),
        ("Dear Sir, It is very bad indeed. ", "It is", (38, "It is")),
        ("It is late. One ", "(late)", (57, "(late)")),
        ("", "• One", (53, "One")),
        ("", "is very", None),
        ("", "See it now", None),
        ("", "…", None),
    ],
)
def test_a_selection_is_found_in_the_markdown(before, selected, found):
    span = span_in(LETTER, before, selected)
    assert (span and (span[0], LETTER[slice(*span)])) == found


@given(st.text("ab \n北", max_size=20), st.text("ab \n北", max_size=20))
def test_differences_hold_both_versions_whole(before, after):
    runs = differences(before, after)
    assert "".join(text for change, text in runs if change is not Change.ADDED) == before
    assert "".join(text for change, text in runs if change is not Change.REMOVED) == after


def test_a_last_word_that_is_only_followed_by_more_is_kept():
    changed = [run for run in differences("It is 4.", "It is 4. Ask.") if run[0] is not Change.KEPT]
    assert changed == [(Change.ADDED, " Ask.")]


BEFORE = "Dear Acme,\n\nI am writing about the kettle that I bought in May. "
AFTER = " Please send me a new one soon.\n\nYours faithfully,\nAnn"
NEW = "It does not heat."


@pytest.mark.parametrize(
    "written",
    [
        NEW,
        f"{BEFORE}{NEW}{AFTER}",
        f"Here it is:\n{BEFORE.replace('kettle', 'jug')}{NEW}{AFTER}\nP.S. Thanks",
        f"I am writing about the kettle that I bought in May. {NEW}",
        f"{NEW} Please send me a new one soon.",
    ],
)
def test_only_the_passage_changes_whatever_else_the_model_writes_again(written):
    text = f"{BEFORE}It is broke.{AFTER}"
    revision = Revision(text, "", (len(BEFORE), len(text) - len(AFTER)))
    assert revision.applied(written) == f"{BEFORE}{NEW}{AFTER}"


def test_a_phrase_from_elsewhere_in_the_text_is_no_repeat():
    new = "Sadly it has stopped, and so I am writing about the fault."
    text = f"{BEFORE}It is broke.{AFTER}"
    revision = Revision(text, "", (len(BEFORE), len(text) - len(AFTER)))
    assert revision.applied(new) == f"{BEFORE}{new}{AFTER}"


def test_a_version_is_compared_with_the_one_that_it_came_from():
    assert most_alike([BEFORE, AFTER], f"{BEFORE}Mill Lane") == BEFORE
