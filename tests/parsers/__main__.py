"""Fuzzes each parser with atheris, and measures how its cost grows with its input."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

# Units of a usual input.
USUAL = {"stream": 2_000, "think-tags": 5_000, "markdown": 30, "importers": 20, "salvage": 50}
USUAL |= {"writers": 30, "pdf": 30, "mail": 100}


def cost(check, data):
    """The least processor time of three runs, and the peak of memory."""
    times = []
    for _run in range(3):
        began = time.process_time()
        check(data)
        times.append(time.process_time() - began)
    tracemalloc.start()
    check(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def fuzz(name, arguments):
    import atheris

    with atheris.instrument_imports(include=["bonsai_desktop"]):
        from tests.parsers.targets import TARGETS
    atheris.Setup([sys.argv[0], *arguments], TARGETS[name].check)
    atheris.Fuzz()


def fuzzed(name, target, seconds):
    """How many inputs were tried, and whether all held. A failing one is left in this folder."""
    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        (corpus / "usual").write_bytes(target.usual(1))
        quoted = ("".join(f"\\x{byte:02x}" for byte in word[:60]) for word in target.words)
        Path(folder, "words").write_text("".join(f'"{word}"\n' for word in quoted))
        options = [f"-max_total_time={seconds}", "-seed=1", "-timeout=10", f"-dict={folder}/words"]
        command = [sys.executable, "-m", "tests.parsers", "--inside", name, *options, str(corpus)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        print(done.stdout[-2_000:], done.stderr[-1_000:], file=sys.stderr)
    return int(["0", *re.findall(r"^#(\d+)", done.stderr, re.MULTILINE)][-1]), not done.returncode


def main():
    from tests.parsers.targets import TARGETS

    parser = argparse.ArgumentParser("python dev.py fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PARSER", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="of fuzzing, for each parser")
    arguments, failed = parser.parse_args(), False
    print("| Parser | Inputs fuzzed | Held | Usual size | Time at ten times that | Memory |")
    print("| --- " * 6 + "|")
    for name in arguments.names or TARGETS:
        target, units = TARGETS[name], USUAL.get(name, 300)
        usual, large = (cost(target.check, target.usual(units * n)) for n in (1, 10))
        count, held = fuzzed(name, target, arguments.seconds)
        failed |= not held
        growth = " | ".join(f"{b / a:.1f} times" for a, b in zip(usual, large, strict=True))
        size = f"{len(target.usual(units)) / 1e3:.0f} KB"
        print(f"| {name} | {count:,} | {'yes' if held else 'NO'} | {size} | {growth} |", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(fuzz(sys.argv[2], sys.argv[3:]) if sys.argv[1:2] == ["--inside"] else main())
