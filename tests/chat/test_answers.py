from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from bonsai_desktop.chat.reply_settings import build_request, layered, read_reply_settings
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.model import expected_model
from bonsai_desktop.system.errors import BonsaiError


def request(name="bonsai-2-27b", template="", environment=None, **typed):
    entry = catalogue.named(name)
    model = expected_model(entry, entry.variants[0], Path())
    model = replace(model, header=replace(model.header, template=template))
    answers = read_reply_settings(typed, environment or {})
    return build_request(
        model, [{"role": "user"}], answers, datetime(2026, 3, 4).timestamp(), "medium"
    )


def test_sampling_follows_the_thinking_switch_and_the_style():
    off, on = request().options, request(think="1").options
    assert (off["temperature"], off["presence_penalty"], off["chat_template_kwargs"]) == (
        0.7,
        1.5,
        {"enable_thinking": False},
    )
    assert (on["temperature"], on["min_p"], on["thinking_budget_tokens"]) == (1.0, 0.05, 20480)
    assert [request(style=s).options["temperature"] for s in ("precise", "creative")] == [
        0.28,
        0.98,
    ]
    assert request("bonsai-8b", think="1").options["chat_template_kwargs"] == {
        "enable_thinking": False
    }


def test_a_chats_style_outranks_the_temperature_of_all_chats():
    assert (
        request(**layered({"temperature": "1.9"}, {"style": "precise"})).options["temperature"]
        == 0.28
    )


def test_an_effort_word_is_sent_only_to_a_template_that_knows_it():
    knows, other = "reasoning_effort in ('low', 'medium')", "reasoning_effort in ('high',)"
    sent = [
        request(template=t, think="1").options["chat_template_kwargs"].get("reasoning_effort")
        for t in (knows, other, "")
    ]
    assert sent == ["medium", None, None]


def test_instructions_come_once_and_first():
    system, _user = request().messages
    assert "2026-03-04" in system["content"]
    assert "no internet" in system["content"]
    assert request(instructions="").messages == [{"role": "user"}]
    assert request(instructions="Use {braces}").messages[0]["content"] == "Use {braces}"


def test_variables_win_and_bad_values_are_named():
    environment = {"BONSAI_THINK": "1", "BONSAI_THINK_BUDGET": "512"}
    assert request(environment=environment, think="0").options["thinking_budget_tokens"] == 512
    assert request(stop=r"a\,b, \n\n,").options["stop"] == ["a,b", "\n\n"]
    for value in ("3", "nan", "warm"):
        with pytest.raises(
            BonsaiError, match=f"Temperature cannot be “{value}”. Make it a number from 0 to 2"
        ):
            request(temperature=value)
