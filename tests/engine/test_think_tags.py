import pytest

from bonsai_desktop.engine.events import Text, Thinking
from bonsai_desktop.engine.protocol.think_tags import ThinkTags, unopened_thought


@pytest.mark.parametrize(
    ("text", "thought", "answer"),
    [
        ("<think>Hm</think>Use `</think>` or </think>.", "Hm", "Use `</think>` or </think>."),
        ("<think>Is `</think>` a tag?</think>Yes", "Is `</think>` a tag?", "Yes"),
        ('<think>Say "</think>" or “</think>”</think>Yes', 'Say "</think>" or “</think>”', "Yes"),
        ('<think>Say "Hi"</think>Hi', 'Say "Hi"', "Hi"),
        ('<think>Say "Hi"</think>', 'Say "Hi"', ""),
        ("<think> and </think> are tags.", "", "<think> and </think> are tags."),
        ("<think>...</think> holds a thought.", "", "<think>...</think> holds a thought."),
        ("It ends at </think>, so.", "", "It ends at </think>, so."),
    ],
)
def test_a_quoted_tag_neither_begins_nor_ends_a_thought(text, thought, answer):
    for step in (1, 2, 5, 99):
        tags = ThinkTags()
        events = [e for at in range(0, len(text), step) for e in tags.feed(text[at : at + step])]
        events += tags.end()
        assert "".join(e.text for e in events if isinstance(e, Thinking)) == thought
        assert "".join(e.text for e in events if isinstance(e, Text)) == answer


@pytest.mark.parametrize(
    "text",
    [
        "It ends with `</think>` there.",
        'It ends with "\n</think>" there.',
        "Two tags.\n</think> closes the thought.",
        "It ends with\n</think>\nand then the answer comes.",
        "The closing tag is:\n\n</think>\n\nThat is all.",
        "Like so\n```\nHm\n</think>\n\nYes\n```",
        "Like so\n~~~xml\n</think>\n\nYes\n~~~",
        "Like so\n<think>\nHm\n</think>\n\nYes",
    ],
)
def test_an_answer_that_quotes_the_closing_tag_never_becomes_a_thought(text):
    assert not any(unopened_thought(text[:end]) for end in range(len(text) + 1))


@pytest.mark.parametrize("thought", ["Hm", "Use ``` here", "Try\n```\nx\n</think>\n```\nGood."])
@pytest.mark.parametrize("rest", ["\n\nyes", "\nYes", "Yes", "\n\n```py"])
def test_a_thought_that_the_template_opened_ends_at_its_tag(thought, rest):
    assert unopened_thought(f"{thought}\n</think>{rest}") == (thought, rest.lstrip())
