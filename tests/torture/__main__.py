"""python -m tests.torture [--seed N] [--short] [--jobs N] [ROW ...]

Prints a Markdown table, and exits with 1 if anything does not hold.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.command import ROOT
from tests.support.screen import start_virtual_screen
from tests.support.web import Web
from tests.tools import cache
from tests.torture import volumes
from tests.torture.bench import Bench, CannotRunError, keep_bytecode

ROWS = ("kills", "assistant", "engine", "disk", "damage", "newer", "crowd", "names")
SHOWN_FAILURES = 3


def main():
    parser = argparse.ArgumentParser("torture", description="Drive the real app through faults.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="each kind of fault once")
    parser.add_argument("--jobs", type=int, default=1, help="rows that run at the same time")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row called {', '.join(sorted(unknown))}")
    if sys.platform != "linux":
        parser.error("this needs Linux, for Xvfb and mount namespaces")
    if options.here:
        print(json.dumps(run_here(options.rows[0], options)))
        return 0
    cache.engine()
    cache.models()
    keep_bytecode()
    start_virtual_screen()
    print("| Fault | Times | Result | Figures | Took |\n| --- | --- | --- | --- | --- |")
    held = True
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(lambda row: run_apart(row, options), options.rows or ROWS):
            print(as_row(result), flush=True)
            held = held and not result["broken"]
    print(f"\nSeed {options.seed}. {'All that ran holds.' if held else 'Something does not hold.'}")
    return 0 if held else 1


def run_apart(row, options):
    """In a process of its own, which for the disk has its own mounts."""
    command = [sys.executable, "-m", "tests.torture", "--here", row, f"--seed={options.seed}"]
    command = [*(volumes.own_mounts() if row == "disk" else ()), *command]
    command += ["--short"] * options.short
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, cwd=ROOT, check=True).stdout)


def run_here(name, options):
    row, began, skipped = importlib.import_module(f"tests.torture.{name}"), time.monotonic(), ""
    os.environ.pop("WAYLAND_DISPLAY", None)
    with tempfile.TemporaryDirectory(prefix="torture-") as folder, Web() as web:
        bench = Bench(Path(folder), web, f"{options.seed} {name}", options.short)
        try:
            with bench.trial(name):
                row.run(bench)
        except CannotRunError as reason:
            skipped = str(reason)
    del bench.times[name]
    return {
        "fault": row.FAULT,
        "must_hold": row.MUST_HOLD,
        "times": bench.times,
        "broken": bench.broken,
        "skipped": skipped,
        "figures": bench.figures,
        "seconds": time.monotonic() - began,
    }


def as_row(result):
    if broken := result["broken"]:
        shown = [*dict.fromkeys(failure[:300] for failure in broken)][:SHOWN_FAILURES]
        verdict = f"**Does not hold** ({len(broken)}): {'; '.join(shown)}"
    elif result["skipped"]:
        verdict = f"Skipped: {result['skipped']}"
    else:
        verdict = f"Holds: {result['must_hold']}"
    times = ", ".join(f"{count:,} {kind}" for kind, count in sorted(result["times"].items()))
    cells = [result["fault"], times, verdict, "; ".join(result["figures"])]
    cells = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(cells)} | {result['seconds']:.0f} s |"


if __name__ == "__main__":
    sys.exit(main())
