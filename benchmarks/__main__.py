"""Bonsai beside its peers, in turn in one run. Prints a Markdown table. Linux only."""

import argparse
import asyncio
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import psutil

from benchmarks import engine_rows, interface_rows, launch_rows, size_rows, source_rows, xquad
from benchmarks.table import HEAD
from tests.support.screen import start_virtual_screen
from tests.tools import cache

ON_XQUAD = (
    source_rows.recall,
    source_rows.meaning,
    source_rows.long_pdf,
    source_rows.many_pages,
    source_rows.many_files,
)
GROUPS = {
    group.__name__.replace("_", "-"): group
    for group in (
        launch_rows.launch_135m,
        launch_rows.launch_1_7b,
        engine_rows.resume,
        engine_rows.resume_picture,
        engine_rows.new_chat,
        engine_rows.hybrid,
        engine_rows.document,
        engine_rows.speed,
        interface_rows.reply,
        interface_rows.launch,
        interface_rows.quick_ask,
        size_rows.long_chat,
        size_rows.store,
        interface_rows.idle,
        engine_rows.threads,
        *ON_XQUAD,
    )
}
USUAL = [name for name in GROUPS if name not in ("threads", "launch-1-7b")]
# Program: its Debian package, and the groups that need it.
PROGRAMS = {
    "Xvfb": ("xvfb", set(GROUPS)),
    "chromium": ("chromium", {"reply", "launch"}),
    "xdotool": ("xdotool", {"quick-ask"}),
}


def parse_arguments():
    listed = "\n".join(f"  {name:15} {group.__doc__}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(
        "python dev.py bench",
        description=__doc__,
        epilog=f"rows:\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="only these")
    parser.add_argument("--runs", type=int, help="of each side, in place of each row's own number")
    parser.add_argument(
        "--xquad",
        type=Path,
        metavar="FOLDER",
        help="with the files of github.com/google-deepmind/xquad, for the rows from recall on",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(GROUPS):
        parser.error(f"there is no row {min(unknown)}: choose from {', '.join(GROUPS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    names = arguments.rows or [n for n in USUAL if arguments.xquad or GROUPS[n] not in ON_XQUAD]
    if needing := [name for name in names if GROUPS[name] in ON_XQUAD]:
        files = [xquad.file_of(arguments.xquad or Path(), code) for code in xquad.LANGUAGES]
        if not (arguments.xquad and all(file.is_file() for file in files)):
            wanted = ", ".join(file.name for file in files)
            parser.error(f"{needing[0]} needs --xquad, a folder with {wanted}")
    return names, arguments.xquad, {"runs": arguments.runs} if arguments.runs else {}


def describe_machine():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    versions = [f"Python {platform.python_version()}"]
    for name, program, word in (
        ("llama-server", cache.engine(), "version: "),
        ("Ollama", next((cache.ROOT / "ollama/conda-meta").glob("ollama-*"), None), ""),
        ("Chromium", shutil.which("chromium"), "Chromium "),
    ):
        if program and word:
            said = subprocess.run([program, "--version"], capture_output=True, text=True)
            versions.append(f"{name} {(said.stdout + said.stderr).split(word)[1].split()[0]}")
        elif program:
            versions.append(f"{name} {program.name.split('-')[1]}")
    return (
        f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}. {', '.join(versions)}. "
        f"Other work took {psutil.cpu_percent(1):.0f} % of the processor at the start."
    )


async def measure(names, data, options):
    missed = 0
    for name in names:
        with tempfile.TemporaryDirectory(prefix="bonsai-bench-") as folder:
            own = {"xquad": data} if GROUPS[name] in ON_XQUAD else {}
            try:
                async for row in GROUPS[name](Path(folder), **own, **options):
                    missed += row.missed
                    print(row, flush=True)
            except Exception:
                traceback.print_exc()
                missed += 1
                print(f"| {name} | could not be measured | | | | MISSED |", flush=True)
    return missed


def main():
    names, data, options = parse_arguments()
    if sys.platform != "linux":
        return "The benchmark runs on Linux only."
    needed = (p for p, (_package, groups) in PROGRAMS.items() if groups.intersection(names))
    if missing := [PROGRAMS[program][0] for program in needed if not shutil.which(program)]:
        return f"Install these of Debian's packages first: {' '.join(missing)}"
    cache.models()
    if "resume" in names:
        cache.ollama()
    began = time.monotonic()
    print(f"{describe_machine()}\n\nMedians, with the least and the most.\n\n{HEAD}", flush=True)
    start_virtual_screen()
    missed = asyncio.run(measure(names, data, options))
    print(f"\n{missed} missed, in {(time.monotonic() - began) / 60:.1f} minutes.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
