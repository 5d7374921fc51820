"""Every field that a route takes. Any other is refused. `schema.py` explains the notation."""

from typing import Any

from bonsai_desktop.api.requests.schema import Kinds, Needed, Refused
from bonsai_desktop.engine.protocol.features import EFFORT_SCALE
from bonsai_desktop.system.i18n import _

MOST_CHOICES = 128
Fields = dict[str, Any]


def _any(names: str) -> Fields:
    return dict.fromkeys(names.split(), object)


def _runs_no_tools() -> str:
    return _("Bonsai takes only functions, which the client runs. Leave this tool out.")


_NOT_STORED = Refused(lambda: _("Bonsai stores nothing. Send the content itself."))
_OLD_FUNCTIONS = Refused(lambda: _("Use “tools” and “tool_choice”."))

# Clients send these as a matter of course, and none can change an answer.
NO_EFFECT = _any("""
    user metadata client_metadata safety_identifier user_profile_id workspace_id store
    storage_routing service_tier speed inference_geo diagnostics prediction max_tool_calls
    cache_control prompt_cache_key prompt_cache_options prompt_cache_retention
    keep_alive chat_id usage include_reasoning betas anthropic_version
""")
# The same in messages, their parts and tools. Most come back with an earlier answer.
NO_EFFECT_INSIDE = _any("""
    id status index phase caller annotations logprobs signature parsed parsed_output
    parsed_arguments provider_specific_fields cache_control prompt_cache_breakpoint detail
    defer_loading eager_input_streaming timestamp reasoning_details output_schema
""")
# llama-server's own, which it checks itself.
ENGINE_EXTRAS = _any("""
    top_k min_p typical_p top_n_sigma xtc_probability xtc_threshold dynatemp_range
    dynatemp_exponent repeat_last_n repeat_penalty dry_multiplier dry_base dry_allowed_length
    dry_penalty_last_n dry_sequence_breakers mirostat mirostat_tau mirostat_eta adaptive_target
    adaptive_decay min_keep samplers backend_sampling ignore_eos n_predict n_keep n_discard n_indent
    n_probs n_cmpl n_cache_reuse post_sampling_probs t_max_predict_ms cache_prompt id_slot lora
    grammar grammar_lazy grammar_triggers preserved_tokens json_schema return_tokens return_progress
    timings_per_token response_fields verbose sse_ping_interval reasoning_format reasoning_control
    thinking_budget_tokens reasoning_budget_tokens reasoning_budget_message add_generation_prompt
    continue_final_message parse_tool_calls
    speculative.n_max speculative.n_min speculative.p_min
""")
SAMPLING = ENGINE_EXTRAS | {
    "repetition_penalty": float,
    "temperature": float,
    "top_p": float,
    "frequency_penalty": float,
    "presence_penalty": float,
    "logit_bias": (dict, list),
    "seed": int,
    "stop": (str, [str]),
    "max_tokens": int,
}

_EFFORT = {"none", *EFFORT_SCALE}
_THINKING_SHOWN = {"display": {"summarized", "omitted"}}
# Each protocol's way to ask for thinking works in the other two as well.
THINKING = {
    "chat_template_kwargs": dict,
    "enable_thinking": bool,
    "think": bool,
    "reasoning_effort": _EFFORT,
    "reasoning": {"effort": _EFFORT, "context": {"auto", "all_turns"}, "mode": {"standard"}}
    | {"enabled": bool, "exclude": {False}}
    | _any("summary generate_summary"),
    "thinking": Kinds(
        {
            "enabled": {"budget_tokens": int, **_THINKING_SHOWN},
            "adaptive": _THINKING_SHOWN,
            "disabled": {"budget_tokens": int},
        }
    ),
}
_STREAM_OPTIONS = dict.fromkeys(
    ("include_usage", "include_obfuscation", "continuous_usage_stats"), bool
)
_COMMON = NO_EFFECT | SAMPLING | {"model": str, "stream": bool, "stream_options": _STREAM_OPTIONS}
_CHOICES = set(range(1, MOST_CHOICES + 1))
_MODES = {"none", "auto", "required"}
_NAMED = {"name": Needed(str)}
_TEXT = {"text": Needed(str)}
_FUNCTION = _NAMED | {"description": str, "parameters": dict, "strict": bool}
_SCHEMA = {"name": str, "description": str, "schema": dict, "strict": bool}
_FILE = {"file_id": _NOT_STORED, "file_data": Needed(str), "filename": str}
_DIRECT = {"allowed_callers": [{"direct"}]}


def _kinds(fields: dict[Any, Fields], advice: Any = str) -> Kinds:
    return Kinds({kind: NO_EFFECT_INSIDE | own for kind, own in fields.items()}, advice)


_CHAT_PART = _kinds(
    {
        "text": _TEXT,
        "refusal": {"refusal": Needed(str)},
        "image_url": {"image_url": Needed((str, {"url": Needed(str), "detail": object}))},
        "input_audio": {"input_audio": Needed(dict)},
        "input_video": {"input_video": Needed(dict)},
        "video_url": {"video_url": Needed(dict)},
        "file": {"file": Needed(_FILE)},
    }
)
_CHAT_CALL = {"function": Needed(NO_EFFECT_INSIDE | _NAMED | {"arguments": (str, dict)})}
_CHAT_FUNCTION = {"function": Needed(_NAMED)}
CHAT = {
    **_COMMON,
    **THINKING,
    "messages": [
        NO_EFFECT_INSIDE
        | {
            "role": Needed({"system", "developer", "user", "assistant", "tool"}),
            "content": (str, [_CHAT_PART]),
            "name": str,
            "refusal": str,
            "reasoning": str,
            "reasoning_content": str,
            "tool_calls": [_kinds({"function": _CHAT_CALL, None: _CHAT_CALL})],
            "tool_call_id": str,
            "function_call": _OLD_FUNCTIONS,
        }
    ],
    "n": _CHOICES,
    "max_completion_tokens": int,
    "logprobs": bool,
    "top_logprobs": int,
    "echo": bool,
    "modalities": [{"text"}],
    "verbosity": {"medium"},
    "response_format": Kinds(
        {
            "text": {},
            "json_object": {"schema": dict},
            "json_schema": {"json_schema": _SCHEMA, "schema": dict},
        }
    ),
    "tools": [_kinds({"function": {"function": Needed(_FUNCTION)}}, _runs_no_tools)],
    "tool_choice": (
        _MODES,
        Kinds(
            {
                "function": _CHAT_FUNCTION,
                "allowed_tools": {
                    "allowed_tools": Needed(
                        {"mode": _MODES, "tools": Needed([Kinds({"function": _CHAT_FUNCTION})])}
                    )
                },
            }
        ),
    ),
    "parallel_tool_calls": bool,
    "functions": _OLD_FUNCTIONS,
    "function_call": _OLD_FUNCTIONS,
    # Here an empty object asks for a search.
    "web_search_options": set(),
}

COMPLETIONS = _COMMON | {
    "prompt": object,
    "n": _CHOICES,
    "best_of": int,
    "echo": bool,
    "logprobs": int,
}

_INPUT_PARTS = (
    str,
    [
        _kinds(
            {
                "input_text": _TEXT,
                "output_text": _TEXT,
                "refusal": {"refusal": Needed(str)},
                "input_image": {"file_id": _NOT_STORED, "image_url": Needed(str)},
                "input_file": _FILE,
            }
        )
    ],
)
_INPUT_MESSAGE = {
    "role": Needed({"system", "developer", "user", "assistant"}),
    "content": Needed(_INPUT_PARTS),
}
_THOUGHTS = [{"type": str, **_TEXT}]
_INPUT_ITEM = _kinds(
    {
        None: _INPUT_MESSAGE,
        "message": _INPUT_MESSAGE,
        "function_call": _NAMED
        | {"call_id": Needed(str), "arguments": Needed(str), "namespace": str},
        "function_call_output": {
            "call_id": Needed(str),
            "output": Needed(_INPUT_PARTS),
            "name": str,
            "namespace": str,
        },
        "reasoning": {"content": _THOUGHTS, "summary": _THOUGHTS},
    }
)
_FUNCTIONS = {"function": _FUNCTION | _DIRECT | {"async": {False}}}
_NAMESPACE = _NAMED | {"description": str, "tools": Needed([_kinds(_FUNCTIONS, _runs_no_tools)])}
RESPONSES = {
    **_COMMON,
    **THINKING,
    "input": (str, [_INPUT_ITEM]),
    "instructions": str,
    "max_output_tokens": int,
    "include": [str],
    "top_logprobs": int,
    "background": {False},
    # What does not fit is refused with either.
    "truncation": {"disabled", "auto"},
    "text": {
        "format": Kinds({"text": {}, "json_object": {}, "json_schema": _SCHEMA}),
        "verbosity": {"medium"},
    },
    "response_format": CHAT["response_format"],
    "tools": [_kinds(_FUNCTIONS | {"namespace": _NAMESPACE}, _runs_no_tools)],
    "tool_choice": (
        _MODES,
        Kinds(
            {
                "function": _NAMED,
                "allowed_tools": {"mode": _MODES, "tools": Needed([Kinds({"function": _NAMED})])},
            },
            _runs_no_tools,
        ),
    ),
    "parallel_tool_calls": bool,
    "previous_response_id": _NOT_STORED,
    "conversation": _NOT_STORED,
    "prompt": _NOT_STORED,
}

_ENCODED = {"media_type": str, "data": Needed(str)}
_TEXT_BLOCK = {"text": _TEXT | {"citations": list}}
_SHOWN = _TEXT_BLOCK | {
    "image": {"source": Needed(Kinds({"base64": _ENCODED, "url": {"url": Needed(str)}}))}
}
_DOCUMENT = {
    "source": Needed(
        Kinds(
            {
                "base64": _ENCODED,
                "text": _ENCODED,
                "content": {"content": Needed((str, [_kinds(_SHOWN)]))},
            }
        )
    ),
    "title": str,
    "context": str,
    "citations": {"enabled": {False}},
}
_BLOCK = _kinds(
    {
        **_SHOWN,
        "document": _DOCUMENT,
        "thinking": {"thinking": Needed(str)},
        "tool_use": _NAMED | {"id": Needed(str), "input": dict},
        "tool_result": {
            "tool_use_id": Needed(str),
            "is_error": bool,
            "content": (str, [_kinds(_SHOWN | {"document": _DOCUMENT})]),
        },
    }
)
_OWN_TOOL = {
    **_NAMED,
    **_DIRECT,
    "description": str,
    "input_schema": dict,
    "input_examples": list,
    "strict": bool,
}
_ONE_AT_A_TIME = {"disable_parallel_tool_use": bool}
_OUTPUT_FORMAT = Kinds({"json_schema": {"schema": Needed(dict)}})
MESSAGES = {
    **_COMMON,
    **THINKING,
    "messages": [
        NO_EFFECT_INSIDE
        | {"role": Needed({"system", "user", "assistant"}), "content": Needed((str, [_BLOCK]))}
    ],
    "system": (str, [_kinds(_TEXT_BLOCK)]),
    "stop_sequences": [str],
    "output_config": {"effort": _EFFORT, "format": _OUTPUT_FORMAT},
    "output_format": _OUTPUT_FORMAT,
    "tools": [_kinds({None: _OWN_TOOL, "custom": _OWN_TOOL}, _runs_no_tools)],
    "tool_choice": Kinds(
        {"none": {}, "auto": _ONE_AT_A_TIME, "any": _ONE_AT_A_TIME, "tool": _ONE_AT_A_TIME | _NAMED}
    ),
    # Only the edit that keeps everything.
    "context_management": {
        "edits": [Kinds({"clear_thinking_20251015": {"keep": Needed({"all"})}})]
    },
    "extra_params": SAMPLING,
}

EMBEDDINGS = NO_EFFECT | {
    "model": str,
    "input": Needed((str, list)),
    "dimensions": int,
    "encoding_format": {"float", "base64"},
}
