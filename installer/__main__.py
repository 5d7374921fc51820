"""`python dev.py package TARGET`."""

import argparse
import hashlib
import importlib
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from installer import engines
from installer.targets import HOST_ARCH, HOST_SYSTEM, NAMES, Target, target_here
from installer.tools import BUILD, BuildError, say
from installer.windows import cross_compiling


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    server = os.environ.get("GITHUB_API_URL", "https://api.github.com")
    latest = arguments.repository and f"{server}/repos/{arguments.repository}/releases/latest"
    target = target_here(arguments.target, latest or "")
    try:
        if arguments.stand_in:
            target, arguments.engine = _with_stand_in(target)
        elif arguments.check and not arguments.engine and arguments.suite is None:
            target, arguments.engine = for_checking(target, not arguments.no_build)
        # Away from a Mac, the checks are all there is to do for one.
        only_checks = arguments.check and target.system == "macos" and not can_build(target)
        if arguments.suite is not None:
            importlib.import_module("installer.checks.suite").run_suite(target, arguments.suite)
        elif not arguments.no_build and not only_checks:
            build(target, arguments.engine)
        if arguments.check:
            importlib.import_module(f"installer.checks.{target.system}").check(target)
        if arguments.smoke:
            importlib.import_module("installer.checks.smoke").smoke(target, arguments.smoke)
    except BuildError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def can_build(target: Target) -> bool:
    return target.system == HOST_SYSTEM or (target.system, HOST_SYSTEM) == ("windows", "linux")


def build(target: Target, given: list[Path]) -> None:
    if not can_build(target):
        raise BuildError(f"The {target.name} package cannot be built on {HOST_SYSTEM}.")
    if target.name == "linux-nvidia" and HOST_ARCH != "x64":
        raise BuildError("The linux-nvidia package is for x86-64 only.")
    work, packages = BUILD / target.system, [target.package(e) for e in target.endings]
    # First, so that a missing engine costs no time.
    programs = engines.gather(target, given, work / "engines")
    target.folder.mkdir(exist_ok=True)
    try:
        builder = importlib.import_module(f"installer.{target.system}.building")
        builder.build(target, work, work / "engines", programs)
    except BaseException:
        for package in packages:
            package.unlink(missing_ok=True)
        raise
    finally:
        write_sums(target.folder)
    for package in packages:
        say(f"{package} ({package.stat().st_size / 1e6:.1f} MB)")


def write_sums(folder: Path) -> None:
    lines = []
    for package in sorted(folder.glob("Bonsai-*")):
        with package.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {package.name}\n")
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())


def for_checking(target: Target, builds: bool) -> tuple[Target, list[Path]]:
    """Under Wine, llama.cpp stands in for archives that are out of reach. That is no release."""
    if (target.system, HOST_SYSTEM) != ("windows", "linux"):
        return target, []
    substitute = replace(target, folder=BUILD / "with-substitute", latest_release_url="")
    if not builds:
        here = (it for it in (target, substitute) if it.package(it.endings[0]).exists())
        return next(here, target), []
    try:
        engines.download(target)
    except engines.OutOfReachError as error:
        say(str(error).splitlines()[0])
        say(f"Checking with llama.cpp in its place. That package goes to {substitute.folder}")
        return substitute, [cross_compiling.compiled_engine()] * len(target.engines)
    return target, []


def _with_stand_in(target: Target) -> tuple[Target, list[Path]]:
    """Such a package answers nobody, so it stays out of dist/."""
    if target.system != "windows":
        raise BuildError("There is a stand-in engine for Windows only.")
    from installer.checks.windows import stand_in_engine

    engine = stand_in_engine(BUILD / "stand-in-engine")
    return replace(target, folder=BUILD / "with-stand-in"), [engine] * len(target.engines)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python dev.py package", description="Build into dist/.")
    parser.add_argument("target", choices=NAMES)
    engine = parser.add_mutually_exclusive_group()
    engine.add_argument(
        "--engine",
        action="append",
        default=[],
        type=_from_the_callers_folder,
        metavar="PATH",
        help="bundle this archive or folder in place of the pinned one; twice for *-nvidia",
    )
    engine.add_argument(
        "--stand-in",
        action="store_true",
        help="bundle the tests' stand-in engine, into build/: for checking with no real one",
    )
    parser.add_argument(
        "--repository",
        type=_repository,
        metavar="OWNER/NAME",
        help="whose releases the app asks for updates",
    )
    parser.add_argument(
        "--check", action="store_true", help="try the package in a system of its own, on Linux"
    )
    parser.add_argument(
        "--smoke",
        metavar="MODEL",
        help="install it on THIS computer, ask that model about a picture, and uninstall it",
    )
    parser.add_argument("--no-build", action="store_true", help="try the package in dist/ as it is")
    parser.add_argument(
        "--suite",
        nargs=argparse.REMAINDER,
        help="build nothing: run the tests that need no engine under Wine; the rest goes to pytest",
    )
    return parser


def _from_the_callers_folder(text: str) -> Path:
    """dev.py runs this from the project's folder."""
    return Path(os.environ.get("BONSAI_CALLER_FOLDER", ""), Path(text).expanduser()).absolute()


def _repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", text):
        raise argparse.ArgumentTypeError("a repository is written OWNER/NAME")
    return text


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
