"""Programs written against a release. Each runs in a process of its own, with the old names."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def run(script):
    done = subprocess.run([sys.executable, HERE / script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_released_name_imports_and_takes_its_arguments():
    run("released.py")
