"""A worker: the owner that `bonsai run` leaves behind. It ends once its model is unloaded."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Callable

from bonsai_desktop.owner import door
from bonsai_desktop.owner.door import Kind
from bonsai_desktop.owner.tenure import Tenure
from bonsai_desktop.services import Services
from bonsai_desktop.system import i18n
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.logs import start_app_log
from bonsai_desktop.system.ownership import Release, take_ownership
from bonsai_desktop.system.workers import Report

TICK_SECONDS = 1.0
IDLE_TICKS = 3

log = logging.getLogger(__name__)


def work(arguments: list[str], report: Report) -> None:
    i18n.use_languages()
    home = Home.from_environment()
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
    tenure = Tenure(services, Kind.BACKGROUND, release)
    on_terminate(tenure.left.set)
    try:
        opened = tenure.begin()
        for problem in await services.look():
            log.warning("%s", problem)
        await opened
        idle = 0
        while not tenure.left.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(tenure.left.wait(), TICK_SECONDS)
            idle = 0 if tenure.in_use else idle + 1
            # Without its card, as when the home folder is deleted, nobody could ever stop it.
            if idle >= IDLE_TICKS or not (tenure.leaving or door.read_card(home)):
                await tenure.finish_replies()
    finally:
        await tenure.close()
