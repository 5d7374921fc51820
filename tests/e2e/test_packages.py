"""The project installs the usual ways, and chats outside its checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.asking import FRANCE
from tests.support.process import finished_replies, started
from tests.support.waiting import until
from tests.tools import cache

ROOT = Path(__file__).parents[2]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", "--quiet", *arguments)


def as_wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Now")):
        run("git", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [as_wheel, as_git_url])
async def test_it_chats_from_a_clean_environment(
    source, tmp_path, display, on_real_engine, install, home
):
    install(cache.CHAT)
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    locked = ("--constraint", ROOT / "requirements.lock")
    pip("--python", venv, "install", "--no-compile", *locked, source(tmp_path / "source"))
    with started(venv / SCRIPTS / "bonsai-desktop", "--prompt", FRANCE, cwd=tmp_path):
        [reply] = await until(lambda: finished_replies(home), 120)
    assert "Paris" in reply
    shutil.rmtree(venv, ignore_errors=True)
