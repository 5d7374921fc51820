"""A virtual X screen."""

import os
import subprocess

# Qt ends a process whose screen goes away, so the screen waits for this process to end first.
_SCRIPT = """
Xvfb -displayfd 3 -screen 0 1600x1000x24 -noreset 3>&1 >/dev/null 2>&1 </dev/null &
screen=$!
(while kill -0 "$PPID"; do sleep 0.3; done; kill "$screen") >/dev/null 2>&1 </dev/null &
"""


def start_virtual_screen():
    with subprocess.Popen(["sh", "-c", _SCRIPT], stdout=subprocess.PIPE, text=True) as shell:
        number = int(shell.stdout.readline())
    os.environ.update(DISPLAY=f":{number}", QT_QPA_PLATFORM="xcb")
