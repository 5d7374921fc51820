"""Keeps Python's cycle collector on the interface thread.

Left alone it runs on whichever thread happens to allocate, and Qt allows an object to be destroyed
only on its own thread.
"""

import gc

from PySide6.QtCore import QObject, QTimer

CHECK_MS = 1_000


def collect_on_this_thread(owner: QObject) -> None:
    gc.disable()
    # What imports made lives for ever, and looking through it all would be felt as a pause.
    gc.freeze()
    timer = QTimer(owner, interval=CHECK_MS)
    timer.timeout.connect(_collect_if_due)
    timer.start()


def _collect_if_due() -> None:
    due = [count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(2 if due[2] else 1 if due[1] else 0)
