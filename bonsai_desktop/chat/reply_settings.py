"""How the model answers: sampling, limits, instructions and thinking."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any

from bonsai_desktop.engine.events import Request
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.fields import Reader, decimal, one_of, read_field, switch, whole
from bonsai_desktop.system.i18n import _

ReplySettings = dict[str, Any]

NO_INTERNET = " You have no internet access."
DEFAULT_INSTRUCTIONS = "You are a helpful assistant. This chat began on {date}." + NO_INTERNET
# What the patched engine's launcher allows. Without any limit a thought can use up the chat.
THINKING_BUDGET = 20_480
# Style: the published temperature is multiplied by this.
STYLES = {"precise": 0.4, "balanced": 1.0, "creative": 1.4}
# llama-server's own, for a model that publishes none.
ENGINE_SAMPLING = {
    "temperature": 0.8,
    "top_p": 0.95,
    "top_k": 40,
    "min_p": 0.05,
    "repeat_penalty": 1.0,
    "presence_penalty": 0.0,
}
_IN_THE_REQUEST = (*ENGINE_SAMPLING, "max_tokens", "seed", "stop")


def _stops(text: str) -> list[str]:
    r"""Split at commas. \, is a comma and \n a line break."""
    words = (word.strip() for word in re.split(r"(?<!\\),", text))
    return [word.replace("\\,", ",").replace("\\n", "\n") for word in words if word]


READERS: dict[str, Reader] = {
    "style": one_of(*STYLES),
    "temperature": decimal(0, 2),
    "top_p": decimal(0, 1),
    "top_k": whole(0, 1_000),
    "min_p": decimal(0, 1),
    "repeat_penalty": decimal(0.5, 2),
    "presence_penalty": decimal(-2, 2),
    "max_tokens": whole(1, 1 << 24),
    "seed": whole(0, 2**32 - 2),
    "stop": _stops,
    "instructions": str,
    "think": switch,
    "thinking_budget": whole(-1, 1 << 24),
}
VARIABLES = {"think": "BONSAI_THINK", "thinking_budget": "BONSAI_THINK_BUDGET"}


def label_of(name: str) -> str:
    return {
        "style": _("Style"),
        "temperature": _("Temperature"),
        "top_p": _("Top-p"),
        "top_k": _("Top-k"),
        "min_p": _("Min-p"),
        "repeat_penalty": _("Repeat penalty"),
        "presence_penalty": _("Presence penalty"),
        "max_tokens": _("Longest reply"),
        "seed": _("Seed"),
        "stop": _("Stop strings"),
        "instructions": _("Instructions"),
        "think": _("Think first"),
        "thinking_budget": _("Longest thought"),
    }[name]


def layered(defaults: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """A chat's own style outranks a temperature that was typed for all chats."""
    return {k: v for k, v in defaults.items() if k != "temperature" or "style" not in own} | dict(
        own
    )


def read_reply_settings(typed: Mapping[str, str], environment: Mapping[str, str]) -> ReplySettings:
    """A bad value is named. Empty instructions mean none; anything else empty is automatic."""
    texts = {name: (label_of(name), text) for name, text in typed.items() if name in READERS}
    texts |= {
        n: (v, environment[v]) for n, v in VARIABLES.items() if environment.get(v, "").strip()
    }
    return {
        name: read_field(label, READERS[name], text)
        for name, (label, text) in texts.items()
        if text.strip() or name == "instructions"
    }


def usual_sampling(model: Model, answers: ReplySettings) -> dict[str, float]:
    """The publisher's, for the thinking switch as it stands, in the chosen style."""
    sampling = ENGINE_SAMPLING | dict(model.header.sampling)
    if entry := model.entry:
        thinking = entry.thinking_sampling if answers.get("think") else None
        sampling |= thinking or entry.sampling
    factor = STYLES[answers.get("style", "balanced")]
    return sampling | {"temperature": round(sampling["temperature"] * factor, 2)}


def build_request(
    model: Model,
    messages: Sequence[dict[str, Any]],
    answers: ReplySettings,
    began: float,
    effort: str,
) -> Request:
    options: dict[str, Any] = {name: answers[name] for name in _IN_THE_REQUEST if name in answers}
    if model.server:
        # The server knows its model's defaults best, and some refuse fields that they do not know.
        styled = {"temperature": usual_sampling(model, answers)["temperature"]}
        options = (styled if answers.get("style", "balanced") != "balanced" else {}) | options
    else:
        options = usual_sampling(model, answers) | options | _thinking(model, answers, effort)
        answered = [message for message in messages[:-1] if message["role"] == "assistant"]
        if model.header.keeps_thoughts and not all("reasoning_content" in m for m in answered):
            # An empty think block would show the model answering without thought.
            options["chat_template_kwargs"]["preserve_thinking"] = False
    date = datetime.date.fromtimestamp(began).isoformat()
    if instructions := answers.get("instructions", DEFAULT_INSTRUCTIONS).replace("{date}", date):
        # One, and first: Bonsai 2's template answers a later one with an error.
        messages = [{"role": "system", "content": instructions}, *messages]
    return Request(model, messages, options, effort=effort)


def _thinking(model: Model, answers: ReplySettings, effort: str) -> dict[str, Any]:
    if not (model.thinks and answers.get("think")):
        return {"chat_template_kwargs": {"enable_thinking": False}}
    arguments: dict[str, Any] = {"enable_thinking": True}
    if "reasoning_effort" in model.header.template and re.search(
        rf"[\"']{effort}[\"']", model.header.template
    ):
        arguments["reasoning_effort"] = effort
    # 0 would leave a broken tag in the thought.
    budget = answers.get("thinking_budget", THINKING_BUDGET) or 1
    # The second name is the patched engine's.
    limits = {"thinking_budget_tokens": budget, "reasoning_budget_tokens": budget}
    return {"chat_template_kwargs": arguments} | limits
