"""Size-capped log files."""

import contextlib
import logging
import logging.handlers
import queue
from collections.abc import Callable
from pathlib import Path

MAX_BYTES = 2_000_000


class CappedLog(logging.handlers.RotatingFileHandler):
    """At most `MAX_BYTES`, with the stretch before it in NAME.1."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path, maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", delay=True, errors="replace"
        )

    def write_line(self, line: str) -> None:
        self.handle(logging.makeLogRecord({"msg": line}))

    def release_file(self) -> None:
        """Close the file until the next line."""
        # Closing tries once more to write the lines that the disk did not take.
        with self.lock or contextlib.nullcontext(), contextlib.suppress(OSError):
            stream, self.stream = self.stream, None
            if stream:
                stream.close()

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A full disk costs log lines, nothing more."""
        self.release_file()


def start_app_log(path: Path) -> Callable[[], None]:
    """Log through a thread, so that no caller waits on the disk. Returns how to stop."""
    file = CappedLog(path)
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler = logging.handlers.QueueHandler(records)
    listener = logging.handlers.QueueListener(records, file)
    listener.start()
    logging.getLogger().addHandler(handler)
    logging.getLogger("bonsai_desktop").setLevel(logging.INFO)

    def stop() -> None:
        logging.getLogger().removeHandler(handler)
        listener.stop()
        file.close()

    return stop
