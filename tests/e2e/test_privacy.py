"""The promises of docs/privacy.md, on the real app with its engine and its workers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bonsai_desktop.system.secrets import Secrets
from tests.support.chatting import files_holding
from tests.support.pictures import solid
from tests.tools import cache

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="records connections through LD_PRELOAD")
async def test_only_loopback_is_reached_and_no_key_or_chat_text_is_logged(
    display, on_real_engine, install, home, tmp_path, web
):
    install(cache.HYBRID, cache.HYBRID_PROJECTOR)
    home.settings.write_text('{"answers": {"max_tokens": "8"}, "server": "http://127.0.0.1:9/v1/"}')
    keys = {
        "server-key": "sk-server-secret",
        "huggingface-token": "hf_hubsecret",
        "api-key": "apisecret",
    }
    for name, key in keys.items():
        await Secrets(home).set(name, key)
    (page := tmp_path / "page.html").write_text(f'<html><img src="{web.url}/a.png">marimba</html>')
    shim, noted = tmp_path / "connections.so", tmp_path / "connections"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-o", shim, ROOT / "tests/support/connections.c"], check=True
    )
    files = [page, solid(tmp_path / "p.png")]
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.errands", *files, "--prompt", "xylophone lessons"],
        env=os.environ | {"LD_PRELOAD": str(shim), "CONNECTIONS": str(noted)},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=200,
    )
    facts = json.loads(done.stdout)
    assert facts["reply"] and facts["attached"] == 2 and not done.stderr
    reached = [line.split() for line in noted.read_text().splitlines()]
    assert "llama-server" in {program for program, _host in reached}
    assert {host for _program, host in reached} == {"127.0.0.1"}
    # The hub and the engine mirror are this server.
    assert not web.requests
    public = [str(facts["arguments"]), facts["bug_report"]]
    public += [
        path.read_text() for path in (home.settings, home.app_log, home.server_log) if path.exists()
    ]
    for key in (*keys.values(), facts["engine_key"], json.loads(facts["door"])["key"]):
        assert not any(key in text for text in public)
    for word in ("xylophone", "marimba"):
        assert word not in facts["bug_report"]
        places = {
            path.relative_to(home.root).parts[0] for path in files_holding(home.root, word.encode())
        }
        assert places and places <= {"chats.db", "chats-backup.db", "attachments", "cache"}
