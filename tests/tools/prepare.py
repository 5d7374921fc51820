"""The steps of `dev.py` that need the app installed: getting an engine and models."""

import asyncio
import contextlib
import shutil
import subprocess
import sys
import time

from bonsai_desktop.engine.builds.build import Family
from bonsai_desktop.models import catalogue
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.locks import take_ownership
from bonsai_desktop.system.net.network import UnreachableError
from tests.tools import cache

FIRST_MODEL = "bonsai-1.7b"
NEEDS_SAMPLES = 3


async def for_the_app(*, samples):
    home = Home.from_environment()
    if not (release := take_ownership(home)):
        # The app is open already, and takes the arguments from here.
        return 0
    services = Services(home)
    services.jobs.progressed.listen(ProgressLine().show)
    try:
        await services.open()
        if samples:
            copy_samples(home)
            await services.library.refresh()
        if not services.library.models and not await got_bonsai(services):
            return NEEDS_SAMPLES
        await get_engine(services)
        return 0
    finally:
        await services.close()
        release()


async def got_bonsai(services):
    entry = catalogue.named(FIRST_MODEL)
    print(f"== Downloading {entry.title}", flush=True)
    try:
        await services.downloader.get(entry.variants[0])
    except UnreachableError as problem:
        for job in list(services.jobs.all):
            services.jobs.cancel(job)
        print(f"The hub does not serve {entry.title} here: {problem.what}")
        print("Preparing two small sample models instead: one chats, one sees pictures.")
        return False
    return True


def copy_samples(home):
    home.models.mkdir(parents=True, exist_ok=True)
    folder = cache.models()
    for name in (cache.PROJECTOR, cache.VISION, cache.CHAT):
        partial = home.models / f"{name}.part"
        shutil.copyfile(folder / name, partial)
        partial.replace(home.models / name)


async def get_engine(services):
    """Any other problem is left for the window, which shows it with its mend."""
    build_manager = services.engine._builds
    with contextlib.suppress(BonsaiError):
        header = services.library.current().header
        if any(
            probed.build.family is not Family.MAINLINE for probed in await build_manager.installed()
        ):
            return
        for source in cache.SOURCES[cache.SOURCES.index(cache.ASKED) :]:
            if await got_engine(services, source, await build_manager.missing(header)):
                return


async def got_engine(services, source, missing):
    build_manager = services.engine._builds
    if source == "debian":
        program = await asyncio.to_thread(cache.debian_engine)
        return program and await build_manager.add_own(program)
    last_resort = source == "conda-forge"
    if last_resort:
        print(f"== {cache.ONLY_THE_OLD_ENGINE}", flush=True)
    for build in missing:
        if (build.release.family is Family.MAINLINE) == last_resort:
            print("== Downloading the engine", flush=True)
            job = build_manager.download(build)
            try:
                await job.outcome()
            except BonsaiError as problem:
                services.jobs.cancel(job)
                print(problem.what, flush=True)
                return False
            return True
    return False


class ProgressLine:
    def __init__(self):
        self.shown = 0.0

    def show(self, job):
        if time.monotonic() - self.shown >= 2:
            self.shown = time.monotonic()
            print(f"   {job.work.title}: {job.progress_text}", flush=True)


def main(step):
    try:
        if step == "tests":
            print(f"== The engine is {cache.engine()}", flush=True)
            cache.old_engine()
            cache.debian_engine()
            cache.more_models()
            cache.embedder()
            cache.speech_model()
            cache.ollama()
            if sys.platform == "linux":
                cache.hunspell()
            return 0
        return asyncio.run(for_the_app(samples=step == "samples"))
    except BonsaiError as problem:
        return f"{problem}\n{problem.details}".strip()
    except subprocess.CalledProcessError:
        return "The sample models could not be made. Check that huggingface.co can be reached."
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
