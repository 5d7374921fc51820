import argparse
import json
import subprocess
import sys

import pytest

from bonsai_desktop.cli.doctor import doctor
from bonsai_desktop.cli.main import main
from tests.tools import cache

CARD = {"vendor": "nvidia", "name": "RTX 4070", "vram_mib": 12282, "vram_free_mib": 11976}
CARD |= {"compute": "8.9", "driver": "591.86", "display": False}
COMPUTER = {
    "os": "windows",
    "arch": "x86_64",
    "cpu_cores": 8,
    "ram_mib": 32768,
    "ram_free_mib": 24000,
    "gpus": [CARD],
}


@pytest.fixture
def bonsai(capsys, tmp_path):
    def run(*words, hardware=None, encoding="utf-8"):
        if hardware is not None:
            text = hardware if isinstance(hardware, str) else json.dumps(hardware)
            (tmp_path / "hardware.json").write_text(text, encoding)
            words += ("--hardware", str(tmp_path / "hardware.json"))
        code, printed = main(list(words)), capsys.readouterr()
        return (
            (json.loads(printed.out) if "--json" in words else printed.out)
            if code == 0
            else printed.err
        )

    return run


@pytest.mark.parametrize(("name", "encoding"), [((), "utf-8-sig"), (("BONSAI-2-27B",), "utf-16")])
def test_the_plan_for_a_reported_computer(bonsai, name, encoding, web):
    plan = bonsai("plan", *name, "--json", hardware=COMPUTER, encoding=encoding)
    assert [plan[key] for key in ("model", "engine", "context", "vram_line")] == [
        "bonsai-2-27b",
        "tiered",
        262144,
        258304,
    ]
    assert plan["argv"][-2:] == ["--host", "127.0.0.1"]
    assert plan["env"]["GGML_CUDA_SHARED_POOL"] == "1"
    assert not web.requests


def test_recipes_variables_and_plain_words(bonsai, monkeypatch):
    for recipe, kv_type in (("Very long chats", "q4_0"), ("most-exact", "q8_0")):
        assert bonsai("plan", "--recipe", recipe, "--json", hardware=COMPUTER)["kv_type"] == kv_type
    assert bonsai("plan", "bonsai-8b", "--json", hardware=COMPUTER)["vram_line"] is None
    assert "Full speed for the first 190 pages" in bonsai(
        "plan", "--recipe", "most-exact", hardware=COMPUTER
    )
    assert "Did you mean “bonsai-2-27b”" in bonsai("plan", "bonsai2-27b")
    monkeypatch.setenv("BONSAI_CTX", "lots")
    assert "BONSAI_CTX cannot be “lots”" in bonsai("plan", hardware=COMPUTER)


def test_what_doctor_writes_can_be_replayed(bonsai, on_real_engine, install, home):
    install(cache.HYBRID)
    assert bonsai("plan", "bonsai-8b", "--json", hardware=bonsai("doctor", "--json"))["context"]
    assert bonsai("plan", "tiny-hybrid", "--json")["engine"] == "own"
    assert not home.server_log.exists()


@pytest.mark.parametrize(
    ("hardware", "words"),
    [
        ("{", "does not describe a computer"),
        ([], "object in braces"),
        (COMPUTER | {"os": "beos"}, "windows, macos, linux"),
        (COMPUTER | {"ram_mib": "32 GB"}, "“ram_mib” cannot be"),
        (COMPUTER | {"gpus": [CARD | {"vram_free_mib": 4194000}]}, "more memory free"),
        (COMPUTER | {"cpu_cores": 0}, "“cpu_cores” cannot be"),
        (COMPUTER | {"gpus": [{"name": "x"}]}, "“vendor” is missing"),
    ],
)
def test_a_bad_hardware_file_is_explained(bonsai, hardware, words):
    assert words in bonsai("plan", hardware=hardware)


def test_the_command_never_loads_qt():
    program = "import sys; from bonsai_desktop.cli.main import main; main(['plan'])"
    program += "; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


async def test_doctor_speaks_in_sentences(open_services):
    report = await doctor(await open_services(), argparse.Namespace(json=False))
    assert " of RAM, of which " in report and "{" not in report
