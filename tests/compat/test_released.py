"""Programs written against a release. Each runs in a process of its own, with the old names."""

import subprocess
import sys
from pathlib import Path

from tests.support.headers import write_model

HERE = Path(__file__).parent


def run(script):
    done = subprocess.run([sys.executable, HERE / script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_released_name_imports_and_takes_its_arguments():
    run("released.py")


def test_a_program_written_for_the_first_release_runs(scripted, home, display):
    write_model(home.models / "m.gguf")
    scripted.install()
    assert run("old_program.py") == "Hello there.\nHello there. kept a.txt\n"


def test_the_example_in_the_docs_runs(scripted, home, tmp_path):
    write_model(home.models / "m.gguf")
    scripted.install()
    page = (HERE.parents[1] / "docs" / "architecture.md").read_text("utf-8")
    (example := tmp_path / "example.py").write_text(page.split("```python")[1].split("```")[0])
    assert run(example) == "Hello there.\n"
