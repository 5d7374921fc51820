"""A worker: the owner that `bonsai run` leaves behind. It ends once its model is unloaded."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Callable

from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.ownership import Ownership
from bonsai_desktop.owner.protocol import OwnerKind
from bonsai_desktop.services import Services
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.languages import use_persons_language
from bonsai_desktop.system.locks import Release, take_ownership
from bonsai_desktop.system.logs import start_app_log
from bonsai_desktop.system.processes.workers import Report

TICK_SECONDS = 1.0
IDLE_TICKS = 3

log = logging.getLogger(__name__)


def work(arguments: list[str], report: Report) -> None:
    use_persons_language(home := Home.from_environment())
    if release := take_ownership(home):
        stop_log = start_app_log(home.app_log)
        try:
            asyncio.run(_own(home, release))
        except Exception:
            log.exception("The background owner failed")
            raise
        finally:
            stop_log()


def on_terminate(end: Callable[[], object]) -> None:
    with contextlib.suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, end)


async def _own(home: Home, release: Release) -> None:
    services = Services(home, passing=True)
    ownership = Ownership(services, OwnerKind.BACKGROUND, release)
    on_terminate(ownership.left.set)
    try:
        opened = ownership.begin()
        for problem in await services.look():
            log.warning("%s", problem)
        await opened
        idle = 0
        while not ownership.left.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ownership.left.wait(), TICK_SECONDS)
            idle = 0 if ownership.in_use else idle + 1
            # Without owner.json, as when the home folder is deleted, nobody could ever stop it.
            if idle >= IDLE_TICKS or not (ownership.leaving or protocol.read_address(home)):
                await ownership.finish_replies()
    finally:
        await ownership.close()
