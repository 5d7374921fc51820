"""`bonsai pull`."""

import argparse
import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from pathlib import PurePosixPath

from bonsai_desktop.cli import terminal
from bonsai_desktop.cli.progress import ProgressLine
from bonsai_desktop.engine.setup import file_choice
from bonsai_desktop.engine.setup.advice import Fit
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.catalogue import Entry, HubFile
from bonsai_desktop.models.hub import repo_in
from bonsai_desktop.models.library import match, nearest
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.repository import offerings
from bonsai_desktop.owner import protocol
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.locks import take_lock
from bonsai_desktop.system.net.network import GoneError
from bonsai_desktop.system.units import size_text

USUAL_PACKINGS, MOST_INSPECTED = file_choice.USUAL_PACKINGS, file_choice.MOST_INSPECTED


async def pull(services: Services, arguments: argparse.Namespace) -> str:
    name, library = arguments.model.strip().removesuffix(":latest"), services.library
    services.jobs.progressed.listen(ProgressLine().show)
    local = [model for model in library.models if not (model.server or model.problem)]
    async with _one_at_a_time(services):
        if model := match(name, local, exact=True):
            said = _("{name} is here already: {path}")
        else:
            model, said = await _download(services, name), _("Downloaded {name} to {path}")
        await _get_engine(services, model)
    protocol.call_if_running(services.home, {"ask": "models changed"})
    return said.format(name=library.short_name(model), path=model.path)


@contextlib.asynccontextmanager
async def _one_at_a_time(services: Services) -> AsyncIterator[None]:
    """Two that wrote to one file would spoil it."""
    while not (release := take_lock(services.home.pull_lock)):
        terminal.status(_("Waiting for another “bonsai pull”…"))
        await asyncio.sleep(0.2)
    try:
        yield
    finally:
        release()


async def _download(services: Services, name: str) -> Model:
    library, downloader = services.library, services.downloader
    if entry := catalogue.named(name):
        variant = await _variant(services, entry, name)
        path = library.folder / variant.file.name
        _announce(services, [variant.file, *filter(None, [entry.projector])])
        await downloader.download(variant).outcome()
    elif repo := repo_in(name):
        title, files = await _files(services, repo, name.partition(repo)[2])
        path = library.folder / repo / PurePosixPath(files[-1].name).name
        _announce(services, files[::-1])
        await downloader.download_files(title, files).outcome()
    else:
        near = nearest(name, [known.name for known in catalogue.entries()])
        what = _("There is no model called “{name}”.").format(name=name)
        raise BonsaiError(what, near or _("Give a name from “bonsai models”, or owner/repo."))
    return library.at(path) or await library.from_file(path)


async def _variant(services: Services, entry: Entry, name: str) -> catalogue.Variant:
    named = (variant for variant in entry.variants if variant.alias == name.casefold())
    best = (await services.model_setup.advisor()).files_of(entry)[0]
    if best.fit is Fit.TOO_LARGE:
        terminal.note(_("{model} may be too large for this computer.").format(model=entry.title))
    return next(named, best.model.variant or entry.variants[0])


async def _files(services: Services, repo: str, rest: str) -> tuple[str, list[HubFile]]:
    """`rest` is what followed the repository's name: a tag, or the path of a file."""
    try:
        found = offerings(await services.hub.files(repo))
    except GoneError as error:
        what = _("There is no {repo} on Hugging Face.").format(repo=repo)
        raise BonsaiError(what, _("Check its spelling.")) from error
    if not found:
        what = _("{repo} has no file that Bonsai can run.").format(repo=repo)
        raise BonsaiError(what, _("Look for one with GGUF in its name."))
    tag = re.split("[:/]", rest.partition("?")[0])[-1].casefold()
    if rest.startswith(":") or tag.endswith(".gguf"):
        tagged = [each for each in found if tag in each.parts[0].name.casefold()]
        ends = [each for each in tagged if each.title.casefold().endswith(tag)]
        if not tagged:
            what = _("{repo} has no file called “{name}”.").format(repo=repo, name=tag)
            titles = ", ".join(each.title for each in found)
            raise BonsaiError(what, _("It has {names}.").format(names=titles))
        found = ends or tagged
    advisor = await services.model_setup.advisor()
    judgement, files = await file_choice.choose_file(found, services.hub, advisor)
    return judgement.model.title, files


def _announce(services: Services, files: list[HubFile]) -> None:
    """The model's own file comes first."""
    name = files[0].name
    status = protocol.call_if_running(services.home, {"ask": "status"}) or {}
    if any(key == name or json.dumps(name) in key for key in status.get("downloading", ())):
        what = _("The window is downloading {name} already.").format(name=name)
        raise BonsaiError(what, _("Wait for it, or pause it there."))
    size = size_text(sum(file.size for file in files))
    terminal.note(_("Downloading {name} ({size})").format(name=name, size=size))


async def _get_engine(services: Services, model: Model) -> None:
    """The model is here whatever becomes of this, and `run` says what is still missing."""
    try:
        await services.engine.check(model)
    except BonsaiError as missing:
        try:
            if missing.remedy is not Remedy.GET_ENGINE:
                raise
            terminal.note(_("Getting the engine…"))
            await services.engine.get_build(model.header)
        except BonsaiError as problem:
            terminal.complain(problem)
