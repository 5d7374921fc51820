"""One `bonsai serve` on the real engine for all the tests that only send it requests."""

import contextlib
import os
import shutil

import httpx
import openai
import pytest

from bonsai_desktop.system.home import Home
from tests.support.command import address_of, environment, free_port, running
from tests.tools import cache

# SmolLM2's own template knows nothing of tools. The shapes are those that Qwen's models use.
WITH_TOOLS = r"""
{%- if tools %}
  {{- '<|im_start|>system\nCall one of these tools:\n' }}
  {%- for tool in tools %}{{- tool | tojson + '\n' }}{%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endif %}
{%- for turn in messages %}
  {{- '<|im_start|>' + turn.role + '\n' + (turn.content or '') }}
  {%- for call in turn.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments if call.function.arguments is string
        else call.function.arguments | tojson }}
    {{- '}\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\n' }}{%- endif %}
"""


def link(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@pytest.fixture(scope="module")
def served_home(tmp_path_factory, samples):
    home = Home.at(tmp_path_factory.mktemp("served"))
    home.create()
    for name in (cache.CHAT, cache.VISION, cache.PROJECTOR, cache.HYBRID):
        link(samples / name, home.models / name)
    (home.models / cache.CHAT).with_suffix(".jinja").write_text(WITH_TOOLS)
    return home


@contextlib.contextmanager
def serving(served_home, real_engine, model, **variables):
    env = {k: v for k, v in environment().items() if not k.startswith(("BONSAI_", "LLAMA_"))}
    env |= {"BONSAI_HOME": str(served_home.root), "LLAMA_SERVER_BIN": str(real_engine)}
    env |= {"BONSAI_PORT": str(free_port()), "BONSAI_ENGINE_MIRROR": "http://127.0.0.1:9"}
    env["OMP_WAIT_POLICY"] = "passive"
    with running("serve", model, env=env | variables) as server:
        yield address_of(server)
        server.terminate()
        assert server.communicate()[1] == "Ctrl+C ends it.\n"
    assert not served_home.app_log.exists() or "ERROR" not in served_home.app_log.read_text()


@pytest.fixture(scope="module")
def url(served_home, real_engine):
    with serving(served_home, real_engine, "smollm2") as address:
        yield address


@pytest.fixture
def client(url):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=url, api_key="unused", max_retries=0, http_client=http) as made:
        yield made


@pytest.fixture
def raw(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as made:
        yield made
