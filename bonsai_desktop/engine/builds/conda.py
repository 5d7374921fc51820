"""A worker: installs conda-forge's llama.cpp. Only this process ever imports py-rattler."""

import asyncio
from pathlib import Path

from bonsai_desktop.system.processes.workers import Report

CHANNEL = "conda-forge"


def work(arguments: list[str], report: Report) -> None:
    package, staging, final, cache = arguments
    asyncio.run(_install(package, Path(staging), Path(final), Path(cache), report))


async def _install(package: str, staging: Path, final: Path, cache: Path, report: Report) -> None:
    import rattler

    records = await rattler.solve(
        [CHANNEL],
        [package],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    sizes = {record.name.normalized: record.size or 0 for record in records}

    class Progress(rattler.InstallerReporter):
        def __init__(self) -> None:
            self.names = list(sizes)
            self.done = dict.fromkeys(sizes, 0)
            self.reported = 0

        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return self.names.index(package_name)

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            self.done[self.names[download_idx]] = progress
            done, whole = sum(self.done.values()), sum(sizes.values())
            if abs(done - self.reported) >= whole // 200 or done == whole:
                self.reported = done
                report([done, whole])

        def on_populate_cache_complete(self, cache_entry: int) -> None:
            self.on_download_progress(cache_entry, sizes[self.names[cache_entry]], None)

    await rattler.install(
        records,
        staging,
        cache_dir=cache / "packages",
        alternative_target_prefix=final,
        execute_link_scripts=False,
        show_progress=False,
        reporter=Progress(),  # type: ignore[abstract]  # the other callbacks do nothing
    )
