"""The downloader on loopback beside `curl | sha256sum`, alternating. Linux only.

.venv/bin/python benchmarks/download.py [GIGABYTES]
"""

import asyncio
import hashlib
import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from bonsai_desktop.system.net import network
from bonsai_desktop.system.net.downloads import Download, Pin, fetch

RUNS = 5
BLOCK = 1 << 20


def serve(listener, path):
    while True:
        with listener.accept()[0] as connection, path.open("rb") as file:
            connection.recv(65536)
            head = f"HTTP/1.1 200 OK\r\nContent-Length: {path.stat().st_size}\r\n\r\n"
            connection.sendall(head.encode())
            connection.sendfile(file)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(gigabytes):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        source, block, digest = Path(folder, "source"), os.urandom(BLOCK), hashlib.sha256()
        with source.open("wb") as file:
            for _block in range(int(gigabytes * 1e9) // BLOCK):
                file.write(block)
                digest.update(block)
            os.fsync(file.fileno())
        size, url = source.stat().st_size, f"http://127.0.0.1:{listener.getsockname()[1]}/"
        threading.Thread(target=serve, args=(listener, source), daemon=True).start()
        download = Download((url,), Path(folder, "copy"), (Pin(size, digest.hexdigest()),))
        network.open_client(url, 1).close()
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peer = f"curl -s --noproxy '*' {url} | sha256sum >/dev/null"
        speeds = {"Bonsai": [], "curl | sha256sum": []}
        for _run in range(RUNS):
            ours = timed(lambda: asyncio.run(fetch([download], lambda done, total: None)))
            download.target.unlink()
            theirs = timed(lambda: subprocess.run(peer, shell=True, check=True))
            for runs, seconds in zip(speeds.values(), (ours, theirs), strict=True):
                runs.append(size / 1e6 / seconds)
        extra = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    for name, runs in speeds.items():
        print(f"{name}: {statistics.median(runs):.0f} MB/s ({min(runs):.0f} to {max(runs):.0f})")
    ours, theirs = map(statistics.median, speeds.values())
    print(f"ratio {ours / theirs:.2f}, extra memory {extra:.0f} MB")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
