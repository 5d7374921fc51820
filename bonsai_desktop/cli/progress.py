"""A download or a copy as a bar; where no terminal shows it, as a line now and then."""

import sys
import time

from bonsai_desktop.cli import terminal
from bonsai_desktop.system.net.download_queue import Job

BAR_WIDTH = 20
LINE_SECONDS = 5.0


class ProgressLine:
    def __init__(self) -> None:
        self._last_line = -LINE_SECONDS

    def show(self, job: Job) -> None:
        if sys.stderr.isatty():
            bar = "#" * int(job.fraction * BAR_WIDTH)
            terminal.status(f"{job.fraction:4.0%} [{bar:-<{BAR_WIDTH}}] {job.progress_text}")
        elif time.monotonic() - self._last_line >= LINE_SECONDS:
            self._last_line = time.monotonic()
            terminal.note(f"{job.work.title}: {job.fraction:.0%} {job.progress_text}")
