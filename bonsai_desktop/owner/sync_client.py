"""Reaches the owner for a command, and starts one in the background if there is none."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING, Any

from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.protocol import Frame, OnFrame, OwnerKind, OwnerUnavailableError
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

if TYPE_CHECKING:
    from subprocess import Popen

# A new one ends at once if another process has the lock, and that one may then go away.
RESTART_SECONDS = 1.0
MOST_BROKEN_CALLS = 5


def ask_owner(home: Home, request: Frame, on_message: OnFrame = protocol.ignore) -> Frame:
    """Blocking."""
    deadline, broken = time.monotonic() + protocol.PATIENCE_SECONDS, 0
    started: Popen[bytes] | None = None
    started_at, tried = 0.0, None
    while time.monotonic() < deadline and broken < MOST_BROKEN_CALLS:
        address = protocol.read_address(home)
        if (
            address
            and address.kind == OwnerKind.BACKGROUND
            and not address.is_like_this_process
            and not started
        ):
            protocol.ask_to_leave(home, [OwnerKind.BACKGROUND])
        elif address:
            with contextlib.suppress(OwnerUnavailableError):
                return protocol.call(address, request, on_message)
            if address != tried:
                # The request may have waited long for an owner that then made way.
                deadline = time.monotonic() + protocol.PATIENCE_SECONDS
                tried, broken = address, broken + 1
        if started and started.poll():
            what = _("Bonsai could not start in the background.")
            raise BonsaiError(what, _("See {file}.").format(file=home.app_log))
        gone = started and started.poll() == 0 and time.monotonic() - started_at > RESTART_SECONDS
        if gone or not started:
            started, started_at = _start(home), time.monotonic()
        time.sleep(0.02)
    raise protocol.no_answer()


def _start(home: Home) -> Popen[bytes]:
    import subprocess
    import warnings

    from bonsai_desktop.system.processes.workers import FLAG, own_program

    home.create()
    environment = {k: v for k, v in os.environ.items() if k not in protocol.PER_COMMAND}
    environment |= protocol.engine_variables() | {"BONSAI_HOME": str(home.root)}
    # A frozen program would otherwise take itself for a helper of this process.
    environment["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    program, folder = own_program()
    # It is meant to outlive this process.
    warnings.filterwarnings("ignore", "subprocess .* is still running", ResourceWarning)
    problem = None
    for options in _ways_to_detach():
        try:
            return subprocess.Popen(
                [*program, FLAG, "owner.background"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                **options,
            )
        except OSError as error:
            problem = error
    raise BonsaiError(_("Bonsai could not start in the background."), str(problem))


def _ways_to_detach() -> list[dict[str, Any]]:
    if sys.platform == "win32":
        import subprocess

        # A hidden console rather than none, or each program that it starts would open one.
        hidden = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # Some terminals end their whole job when they close, and some forbid leaving it.
        return [{"creationflags": hidden | f} for f in (subprocess.CREATE_BREAKAWAY_FROM_JOB, 0)]
    return [{"start_new_session": True}]
