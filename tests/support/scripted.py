"""Installs scripted engines that look like the builds which cannot be had here."""

import functools
import json
import shlex
import subprocess
import sys
from pathlib import Path

from bonsai_desktop.engine.builds.evidence import CUDA_STRINGS
from bonsai_desktop.engine.status import Deadlines

QUICK = Deadlines(tick=0.25, idle=20, terminate=1)
IMPATIENT = Deadlines(tick=0.1, idle=1, terminate=0.3)

_BASE = ["dequantize_row_q4_0", "dequantize_row_tq1_0", "dequantize_row_tq2_0"]
_Q2 = [*_BASE, "dequantize_row_q1_0", "dequantize_row_q2_0"]
_FORK = [*_Q2, "dequantize_row_pq2_0", "dequantize_row_ptq1_0", "prism.hadamard.version"]
_TIED = "prism.hadamard.tied_output"
# Generation: (what --version prints, the strings in its libraries).
GENERATIONS = {
    "mainline-march": ("version: 8400 (abc1234)", _BASE),
    "mainline-may": ("version: 1 (3c585b3)", [*_BASE, "dequantize_row_q1_0"]),
    "mainline-10257": ("version: 10257 (abc1234)", _Q2),
    "mainline-11556": ("version: 11556 (abc1234)", [*_Q2, "prism.hadamard.version", _TIED]),
    "fork-9596": ("version: 9596 (9fcaed763)", _Q2),
    "fork-10709": ("version: 10709 (abc1234)", _FORK),
    "fork": ("version: 0.7.0-dev (build 12178, commit 03ec600)", [*_FORK, _TIED]),
    "patched": ("version: 10799 (c2cf6d6450)", [*_FORK, *CUDA_STRINGS]),
    "unnumbered": ("version: 0 (unknown)", _Q2),
    "wrapper": ("version: 1 (unknown)", []),
}
PATCHED_FLAGS = (
    "--kv-vram-cells N",
    "--reasoning-effort-allow LIST",
    "--reasoning-effort-fallback WORD",
    "--reasoning-max-tokens-floor N",
    "--spec-lookup-n-max N",
    "--spec-draft-window N",
    "--spec-draft-n-max-tail N",
    "--checkpoint-every-nt N",
    "--kq-mask-packed",
)
CUDA = "CUDA0: NVIDIA GeForce RTX 4070 (12282 MiB, 11000 MiB free)"
VULKAN = "Vulkan0: NVIDIA GeForce RTX 4070 (12282 MiB, 11000 MiB free)"
METAL = "MTL0: Apple M5 (18186 MiB, 18185 MiB free)"


@functools.cache
def help_of(real_engine, generation):
    """The real engine's help, with what the patches add."""
    text = subprocess.run([real_engine, "--help"], capture_output=True, text=True).stdout
    if generation == "patched":
        text = text.replace("q5_0, q5_1", "q5_0, q5_1, q3_0")
        text += "".join(f"\n{flag:40}from the patches" for flag in PATCHED_FLAGS)
    return text


class ScriptedEngine:
    def __init__(self, folder, real_engine, generation="fork", devices=(), rules=(), **script):
        self.folder, self.program = folder, folder / "llama-server"
        version, strings = GENERATIONS[generation]
        folder.mkdir(parents=True)
        (folder / "libllama.so").write_bytes("\0".join(strings).encode())
        (folder / "libggml-cuda.so").write_bytes("\0".join(strings).encode())
        command = shlex.join([sys.executable, str(Path(__file__).with_name("scripted_server.py"))])
        self.program.write_text(f'#!/bin/sh\nexec {command} "$(dirname "$0")" "$@"\n')
        self.program.chmod(0o755)
        self._script = {"reply": ["Hello", " there."], "pause": 0, "speed": 40}
        self._script |= {"--version": version, "--help": help_of(real_engine, generation)}
        self._script["--list-devices"] = "\n  ".join(["Available devices:", *devices])
        self.change(rules=rules, **script)

    def change(self, **script):
        self._script |= script
        for used in self.folder.glob("used-*"):
            used.unlink()
        (draft := self.folder / "draft.json").write_text(json.dumps(self._script))
        draft.replace(self.folder / "script.json")

    def noted(self, name):
        """launches, requests, tests or probes."""
        path = self.folder / name
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def values(self, flag):
        """What each launch gave that flag."""
        launches = (launch["args"] for launch in self.noted("launches"))
        return [args[args.index(flag) + 1] if flag in args else None for args in launches]


class ScriptedEngines:
    def __init__(self, home, real_engine):
        self._home, self._real_engine = home, real_engine

    def at(self, folder, **options):
        return ScriptedEngine(folder, self._real_engine, **options)

    def install(self, backend="cpu", family="prism", tag="prism-b1", **options):
        """As if the app had downloaded it."""
        engine = self.at(self._home.engines / f"{tag}-{backend}", **options)
        manifest = {"family": family, "tag": tag, "target": backend, "backend": backend}
        manifest |= {"program": "llama-server", "size": 30_000_000}
        (engine.folder / "build.json").write_text(json.dumps(manifest))
        return engine
