"""Downloads one build, checks it, unpacks it aside, and moves it into place in one step."""

import asyncio
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.engine.builds.inventory import MANIFEST, program_in
from bonsai_desktop.engine.builds.published import Archive, Published, Release, pins_in
from bonsai_desktop.engine.builds.runtime import make_runnable
from bonsai_desktop.system.errors import BonsaiError, disk_full, write_failed
from bonsai_desktop.system.files import write_json
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net import archives, network
from bonsai_desktop.system.net.downloads import Download, OnProgress, Pin, fetch, require_space
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.tasks import in_daemon_thread

LISTING_SECONDS = 30.0
# The archives and what they unpack to are on the disk together.
ROOM_PER_ARCHIVE_BYTE = 3


async def install(build: Published, engines: Path, on_progress: OnProgress) -> None:
    workshop = _workshop(build, engines)
    # A name of its own, since unpacking for a paused attempt may still be winding down.
    staging = workshop / f"staging-{secrets.token_hex(4)}"
    try:
        await asyncio.to_thread(_prepare, workshop, staging)
        if build.release.package:
            await _from_conda(build, staging, engines, on_progress)
        else:
            await _from_archives(build, staging, on_progress)
        if not (program := await asyncio.to_thread(program_in, staging)):
            raise _unusable("it holds no llama-server")
        if build.archives:
            await make_runnable(program)
        await asyncio.to_thread(_move_into_place, build, staging, program, engines)
    except archives.BadArchiveError as error:
        await asyncio.to_thread(discard, build, engines)
        raise _unusable(str(error)) from error
    except OSError as error:
        raise write_failed(error, engines) from error
    await asyncio.to_thread(discard, build, engines)


def discard(build: Published, engines: Path) -> None:
    shutil.rmtree(_workshop(build, engines), ignore_errors=True)


def remove(folder: Path) -> None:
    """Renamed first, so that a build is never found half deleted."""
    doomed = folder.with_name(f".removed-{secrets.token_hex(4)}")
    try:
        folder.rename(doomed)
    except FileNotFoundError:
        return
    except OSError as error:
        raise write_failed(error, folder) from error
    shutil.rmtree(doomed, ignore_errors=True)


async def as_published_now(build: Published) -> Published:
    """The same build, pinned to the digests that GitHub states today."""
    pins = await in_daemon_thread(lambda: current_pins(build.release))
    if missing := [archive.name for archive in build.archives if archive.name not in pins]:
        raise BonsaiError(
            _("The publisher states no checksum for this engine, so it cannot be checked."),
            _("Keep the engine you have, or look for a newer version of Bonsai."),
            details=", ".join(missing),
        )
    return replace(build, archives=tuple(Archive(a.name, (pins[a.name],)) for a in build.archives))


def current_pins(release: Release) -> dict[str, Pin]:
    import httpx

    url = release.listing_url
    try:
        with network.open_client(url, LISTING_SECONDS) as client:
            response = client.get(url)
        if response.status_code != 200:
            raise network.refused(url, response.status_code)
        return pins_in(response.json())
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
        raise network.unreachable(url, error) from error


def _workshop(build: Published, engines: Path) -> Path:
    return engines / f".getting-{build.id}"


def _prepare(workshop: Path, staging: Path) -> None:
    for earlier in workshop.glob("staging-*"):
        shutil.rmtree(earlier, ignore_errors=True)
    staging.mkdir(parents=True)


async def _from_archives(build: Published, staging: Path, on_progress: OnProgress) -> None:
    workshop, release = staging.parent, build.release
    downloads = [
        Download(release.urls(a.name), workshop / a.name, a.pins, about_size=release.about_bytes)
        for a in build.archives
    ]
    await asyncio.to_thread(_check_room, downloads, workshop)
    await fetch(downloads, on_progress)
    for download in downloads:
        await asyncio.to_thread(archives.unpack, download.target, staging, release.keep)


def _check_room(downloads: Sequence[Download], workshop: Path) -> None:
    for download in downloads:
        # Whole from an earlier attempt: going through the downloader again checks its hash.
        if download.target.exists():
            download.target.replace(download.partial)
    needed = sum(download.expected_size for download in downloads) * ROOM_PER_ARCHIVE_BYTE
    require_space(workshop, needed - _size_of(workshop))


async def _from_conda(
    build: Published, staging: Path, engines: Path, on_progress: OnProgress
) -> None:
    arguments = [build.release.package, str(staging), str(engines / build.id), str(staging.parent)]
    try:
        await run_worker("engine.builds.conda", arguments, lambda sizes: on_progress(*sizes))
    except WorkerFailedError as error:
        if "No space left" in str(error) or "not enough space" in str(error):
            raise disk_full(str(error)) from error
        raise network.UnreachableError(
            _("The engine could not be downloaded."),
            _("Check your internet connection and try again."),
            details=str(error),
        ) from error


def write_manifest(build: Published, folder: Path, program: Path) -> None:
    manifest = {
        "family": build.release.family,
        "tag": build.release.tag,
        "target": build.target,
        "backend": build.backend,
        "program": program.relative_to(folder).as_posix(),
        "size": _size_of(folder),
    }
    write_json(folder / MANIFEST, manifest)


def _move_into_place(build: Published, staging: Path, program: Path, engines: Path) -> None:
    write_manifest(build, staging, program)
    remove(engines / build.id)
    staging.rename(engines / build.id)


def _size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


def _unusable(details: str) -> BonsaiError:
    return BonsaiError(
        _("The downloaded engine is not usable, so it was not installed."),
        _("Choose another one under Settings, Engine."),
        details=details,
    )
