"""Fetches one file: resumable, checked by SHA-256, and under its real name only when whole."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import hashlib
import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net import network
from bonsai_desktop.system.tasks import call_on, in_daemon_thread
from bonsai_desktop.system.units import MIB, size_text

if TYPE_CHECKING:
    import httpx

STALL_SECONDS = 20.0
# Pauses between tries that brought no new bytes. A try that brought some starts the list again.
RETRY_SECONDS: tuple[float, ...] = (0.5, 1, 2, 4, 8)
REPORT_SECONDS = 0.1
# A file of unknown size is given up at this many times its estimate.
MOST_OVER_ESTIMATE = 4

OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class Pin:
    """The size and hash that a file must have."""

    # 0 if it is not known. The hash alone decides then.
    size: int
    sha256: str


@dataclass(frozen=True)
class Download:
    """`urls` are tried in order, and the file must match one of `pins`."""

    urls: tuple[str, ...]
    target: Path
    pins: tuple[Pin, ...]
    token: str = field(default="", repr=False)
    # For room and progress while the size is not known.
    about_size: int = 0

    @property
    def expected_size(self) -> int:
        return self.pins[0].size or self.about_size

    @property
    def partial(self) -> Path:
        return self.target.with_name(self.target.name + ".part")


class WrongFileError(BonsaiError):
    """What the server holds matches no pin."""

    def __init__(self, url: str, details: str) -> None:
        super().__init__(
            _("The file from {host} is not the one Bonsai expected, so it was not kept.").format(
                host=network.host_of(url)
            ),
            _("The publisher may have replaced it. Try again later."),
            details=details,
        )


async def fetch(downloads: Sequence[Download], on_progress: OnProgress) -> None:
    """One after the other. Cancelling pauses: the next call goes on from the bytes there."""
    loop = asyncio.get_running_loop()
    done = [0] * len(downloads)
    totals = [download.expected_size for download in downloads]

    def report(index: int, have: int, total: int) -> None:
        done[index], totals[index] = have, total
        on_progress(sum(done), sum(totals))

    for index, download in enumerate(downloads):
        transfer = _Transfer(download, functools.partial(call_on, loop, report, index))
        try:
            await in_daemon_thread(transfer.run)
        finally:
            transfer.interrupt()
            await asyncio.to_thread(transfer.wait_for_file)


class _InterruptedError(Exception):
    pass


class _BusyError(Exception):
    """The server asked for another try."""

    def __init__(self, status: int) -> None:
        self.status = status


class _Transfer:
    def __init__(self, download: Download, on_progress: OnProgress) -> None:
        self._download = download
        self._on_progress = on_progress
        self._interrupted = threading.Event()
        self._file_in_use = threading.Lock()
        self._socket: socket.socket | None = None
        self._digest = hashlib.sha256()
        self._have = 0
        self._total = download.expected_size
        self._reported = 0.0

    def interrupt(self) -> None:
        self._interrupted.set()
        if connection := self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def wait_for_file(self) -> None:
        """After `interrupt`: returns once this transfer will not touch the disk again."""
        with self._file_in_use:
            return

    def run(self) -> None:
        target = self._download.target
        try:
            with self._file_in_use:
                self._check_interrupt()
                target.parent.mkdir(parents=True, exist_ok=True)
                self._hash_what_is_there()
            if not self._is_whole():
                self._check_space()
                self._try_each_source()
            with self._file_in_use:
                self._check_interrupt()
                self._download.partial.replace(target)
        except OSError as error:
            raise write_failed(error, target.parent) from error
        self._on_progress(self._have, self._have)

    def _hash_what_is_there(self) -> None:
        with contextlib.suppress(FileNotFoundError), self._download.partial.open("rb") as file:
            while block := file.read(MIB):
                self._count(block)

    def _check_space(self) -> None:
        needed = max(self._total, *(pin.size for pin in self._download.pins)) - self._have
        require_space(self._download.target.parent, needed)

    def _try_each_source(self) -> None:
        problems: list[BonsaiError] = []
        for url in self._download.urls:
            try:
                return self._fetch_checked(url)
            except (network.UnreachableError, WrongFileError) as problem:
                problems.append(problem)
        raise next((p for p in problems if isinstance(p, WrongFileError)), problems[0])

    def _fetch_checked(self, url: str) -> None:
        resumed = self._have > 0
        resumed |= self._fetch_with_retries(url)
        if self._is_whole():
            return
        details = f"{self._have} bytes with SHA-256 {self._digest.hexdigest()}"
        self._start_over()
        if resumed:
            # The earlier bytes may have been damaged, or belonged to a file since replaced.
            self._fetch_with_retries(url)
            if self._is_whole():
                return
            self._start_over()
        raise WrongFileError(url, details)

    def _fetch_with_retries(self, url: str) -> bool:
        """Returns whether it took more than one try."""
        import httpx

        pauses, furthest, retried = iter(RETRY_SECONDS), self._have, False
        with network.open_client(url, STALL_SECONDS) as client:
            while True:
                try:
                    self._fetch_rest(client, url)
                    return retried
                except _BusyError as busy:
                    problem = network.refused(url, busy.status)
                except (httpx.HTTPError, httpx.InvalidURL) as error:
                    self._check_interrupt()
                    problem = network.unreachable(url, error)
                    # Offline from the start is worth saying at once; a dropped link is not.
                    if not self._have and type(error).__name__ not in network.BROKEN_OFF:
                        raise problem from error
                if self._have > furthest:
                    pauses, furthest = iter(RETRY_SECONDS), self._have
                if (pause := next(pauses, None)) is None:
                    raise problem
                self._interrupted.wait(pause)
                self._check_interrupt()
                retried = True

    def _fetch_rest(self, client: httpx.Client, url: str) -> None:
        import httpx

        headers = {"Range": f"bytes={self._have}-"} if self._have else {}
        headers |= network.bearer(self._download.token)
        with client.stream("GET", url, headers=headers) as response:
            self._socket = response.extensions["network_stream"].get_extra_info("socket")
            if response.status_code == 416:
                return
            self._check_answer(url, response)
            continues = response.headers.get("content-range", "").startswith(f"bytes {self._have}-")
            if self._have and not continues:
                self._start_over()
            largest = max(pin.size or self._most_if_unknown() for pin in self._download.pins)
            with self._file_in_use:
                self._check_interrupt()
                with self._download.partial.open("ab") as file:
                    self._write_body(response, file, largest)
            sizeless = "content-length" not in response.headers
            if sizeless and self._have < min(pin.size for pin in self._download.pins):
                raise httpx.ReadError("the body ended early")

    def _most_if_unknown(self) -> int:
        return self._download.about_size * MOST_OVER_ESTIMATE or sys.maxsize

    def _write_body(self, response: httpx.Response, file: BinaryIO, largest: int) -> None:
        for block in response.iter_raw():
            file.write(block)
            self._count(block)
            if self._have > largest:
                break
        file.flush()
        os.fsync(file.fileno())

    def _check_answer(self, url: str, response: httpx.Response) -> None:
        status = response.status_code
        # Asking again brings a fresh signed address in place of one that has expired.
        expired = bool(response.history) and status in (403, 410)
        if expired or status in (408, 429) or status >= 500:
            raise _BusyError(status)
        if status not in (200, 206):
            raise network.refused(url, status)
        if response.headers.get("content-type", "").startswith("text/html"):
            raise network.login_page()
        total = response.headers.get("content-length", "")
        if status == 206:
            total = response.headers.get("content-range", "").rpartition("/")[2]
        if total.isdecimal():
            sizes = {pin.size for pin in self._download.pins}
            unforeseen = int(total) not in sizes
            if unforeseen and not (0 in sizes and int(total) <= self._most_if_unknown()):
                raise WrongFileError(url, f"{total} bytes")
            self._total = int(total)
            if unforeseen:
                self._check_space()

    def _count(self, block: bytes) -> None:
        self._check_interrupt()
        self._digest.update(block)
        self._have += len(block)
        if (now := time.monotonic()) - self._reported >= REPORT_SECONDS:
            self._reported = now
            self._on_progress(self._have, max(self._have, self._total))

    def _is_whole(self) -> bool:
        digest = self._digest.hexdigest()
        return any(Pin(size, digest) in self._download.pins for size in (self._have, 0))

    def _start_over(self) -> None:
        with self._file_in_use:
            self._check_interrupt()
            self._download.partial.unlink(missing_ok=True)
        self._digest, self._have = hashlib.sha256(), 0

    def _check_interrupt(self) -> None:
        if self._interrupted.is_set():
            raise _InterruptedError


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise BonsaiError(
            _(
                "There is not enough room on the disk: this needs {needed}, and {free} is free."
            ).format(needed=size_text(needed), free=size_text(free)),
            _("Free some space and try again."),
        )
