"""Runs the tests that need no engine on Windows Python, under Wine."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from installer import libraries
from installer.checks import watching
from installer.targets import Target
from installer.tools import CACHE, ROOT, BuildError, say
from installer.windows.wine import Wine, conda_environment


def run_suite(target: Target, arguments: Sequence[str]) -> None:
    if (target.system, sys.platform) != ("windows", "linux"):
        raise BuildError("--suite is for the windows target, on Linux.")
    watching.test_cache().models()
    home = CACHE / "win-python-for-tests"
    site = home / "Lib" / "site-packages"
    if not home.exists():
        shutil.copytree(
            conda_environment("python=3.11"), home, ignore=shutil.ignore_patterns("site-packages")
        )
    libraries.install_for_tests(libraries.into(site, libraries.foreign_python(target)))
    say("Running the tests on Windows Python")
    with watching.screen(), Wine(CACHE / "wine-for-tests", "山 é").running() as wine:
        wine.mend_for_qt(site)
        paths = {"WINEPATH": home / "Library" / "bin", "BONSAI_DEV_CACHE": CACHE.parent}
        variables = {name: wine.spelled(path) for name, path in paths.items()} | wine.variables
        pytest = ("-m", "pytest", "-p", "tests.support.without_engines", "-p", "no:cacheprovider")
        with subprocess.Popen(
            wine.command_line(home / "python.exe", *pytest, *arguments),
            env={**os.environ, **variables},
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as tests:
            assert tests.stdout
            while output := os.read(tests.stdout.fileno(), 4_096):
                os.write(1, output)
    if tests.returncode:
        raise BuildError(f"pytest ended with {tests.returncode}.")
