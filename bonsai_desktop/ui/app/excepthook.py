"""A bug, wherever it shows, is logged and becomes one calm line. The app goes on."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable
from typing import Any

from bonsai_desktop.system.errors import BonsaiError, explained
from bonsai_desktop.system.tasks import call_on

log = logging.getLogger(__name__)


def install_excepthook(
    loop: asyncio.AbstractEventLoop, show: Callable[[BonsaiError], None]
) -> None:
    def tell(error: BaseException | None) -> None:
        if error:
            call_on(loop, show, explained(error))

    def on_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        # A program that hangs up on the API is nothing to tell the person.
        if not error or isinstance(error, ConnectionError):
            log.warning("%s: %r", context["message"], error)
        else:
            tell(error)

    sys.excepthook = lambda kind, error, trace: tell(error)
    threading.excepthook = lambda failure: tell(failure.exc_value)
    loop.set_exception_handler(on_loop_error)
