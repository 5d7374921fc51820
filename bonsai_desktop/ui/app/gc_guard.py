"""Keeps Python's cycle collector on the interface thread.

Left alone it runs on whichever thread happens to allocate, and Qt allows an object to be destroyed
only on its own thread.
"""

import gc

from PySide6.QtCore import QObject, QTimer

CHECK_MS = 1_000
# In checks.
LONGEST_WAIT = 300


def collect_on_this_thread(owner: QObject) -> None:
    gc.disable()
    # What imports made lives for ever, and looking through it all would be felt as a pause.
    gc.freeze()
    timer = QTimer(owner, interval=CHECK_MS)
    timer.timeout.connect(_collect_if_due)
    timer.start()


def _collect_if_due() -> None:
    """Looking through everything can be felt, so it waits for a quiet moment, if one comes."""
    (new, _middle, passes), (most_new, _most, most_passes) = gc.get_count(), gc.get_threshold()
    busy = new > most_new
    if passes > (LONGEST_WAIT if busy else most_passes):
        gc.collect()
    elif busy:
        gc.collect(1)
