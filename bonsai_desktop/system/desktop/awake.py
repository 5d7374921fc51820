"""Keeps the computer from sleeping while long work goes on. The screen may still turn off."""

import logging
import threading

# Short work is over before any computer would sleep, and is not worth asking the system for.
PATIENCE_SECONDS = 15.0

log = logging.getLogger(__name__)


class Wakefulness:
    """Keeps the computer from sleeping while there is work."""

    def __init__(self) -> None:
        self._over: threading.Event | None = None

    def set_busy(self, busy: bool) -> None:
        if busy and not self._over:
            self._over = threading.Event()
            # One thread from start to end: Windows ties the request to the thread that made it.
            threading.Thread(target=_hold, args=[self._over], daemon=True).start()
        elif self._over and not busy:
            self._over.set()
            self._over = None


def _hold(over: threading.Event) -> None:
    if not over.wait(PATIENCE_SECONDS):
        from wakepy import keep

        with keep.running(on_fail="pass") as mode:
            log.info("Keeping the computer awake: %s", mode.active_method or "no way to")
            over.wait()
