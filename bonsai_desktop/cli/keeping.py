"""`bonsai rm` and `bonsai cp`."""

import argparse
import json
import os
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.cli.progress import ProgressLine
from bonsai_desktop.cli.talk import naming
from bonsai_desktop.models.files import COPY_JOB
from bonsai_desktop.models.library import match
from bonsai_desktop.models.model import Model, template_beside
from bonsai_desktop.models.pairing import projector_for
from bonsai_desktop.models.scan import part_names
from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.model_names import model_called
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import file_name
from bonsai_desktop.system.i18n import _


async def remove(services: Services, arguments: argparse.Namespace) -> str:
    """Only by a whole name: a guess would delete the wrong model."""
    library, named = services.library, naming(arguments.model)
    if not arguments.model.strip():
        raise BonsaiError(_("Name the model to remove."))
    model = library.at(Path(named["model"])) or await model_called(
        library, named["model"], exact=True
    )
    _check_local(model)
    name = library.short_name(model)
    # The owner has to let go of the file, and its settings are the ones that count.
    request = named | {"ask": "remove", "model": model.name, "exact": True}
    if protocol.call_if_running(services.home, request) is None:
        await services.model_files.delete(model)
    if model.source:
        said = _("Removed {name} from the list. Its file stays: {path}")
    else:
        said = _("Deleted {name} ({path})")
    return said.format(name=name, path=model.path)


async def copy(services: Services, arguments: argparse.Namespace) -> str:
    library = services.library
    model = await model_called(library, naming(arguments.source)["model"])
    _check_local(model)
    if model.problem:
        raise model.problem
    target = _target(services, model, arguments.destination)
    pairs = _pairs(model, target)
    check_free(*(to for _from, to in pairs[::-1]))
    services.jobs.progressed.listen(ProgressLine().show)
    files = [(str(source), to.name) for source, to in pairs]
    job = services.jobs.add(COPY_JOB, json.dumps([model.title, str(target.parent), files]))
    try:
        await job.outcome()
    finally:
        # Leaves no half copy. A job that has finished is no longer there to cancel.
        services.jobs.cancel(job)
    protocol.call_if_running(services.home, {"ask": "models changed"})
    return _("Copied {source} to {target}").format(source=model.path, target=pairs[-1][1])


def check_free(*paths: Path) -> None:
    if taken := next(filter(os.path.lexists, paths), None):
        raise _taken(str(taken))


def _target(services: Services, model: Model, destination: str) -> Path:
    """A plain name is a new model in the library, and anything else a path."""
    path = Path(destination).expanduser()
    if path.name == destination and path.suffix.lower() != ".gguf" and destination.strip(". "):
        if match(destination, services.library.models, exact=True):
            raise _taken(destination)
        if (name := file_name(f"{destination}.gguf")) != f"{destination}.gguf":
            raise _no_name(destination)
        return services.library.folder / name
    if path.is_dir() or destination.endswith(("/", os.sep)):
        path /= f"{Path(model.name).name}.gguf"
    elif path.suffix.lower() != ".gguf" and not path.parent.is_dir():
        raise _no_name(destination)
    return path.absolute()


def _no_name(destination: str) -> BonsaiError:
    what = _("“{name}” cannot be a model's name.").format(name=destination)
    return BonsaiError(what, _("Use letters, digits and dashes, or a path that ends in .gguf."))


def _pairs(model: Model, target: Path) -> list[tuple[Path, Path]]:
    """The model's own file comes last, so that it never shows without the rest."""
    parts = [model.path.with_name(name) for name in part_names(model.path.name)]
    names = [target.name]
    if len(parts) > 1:
        names = part_names(f"{target.stem}-00001-of-{len(parts):05}.gguf")
    pairs = [(part, target.with_name(name)) for part, name in zip(parts, names, strict=True)]
    if model.template_file:
        pairs.append((model.template_file, template_beside(pairs[0][1])))
    eyes, beside = model.projector, target.parent == model.path.parent
    if eyes and not (beside and projector_for(replace(model, path=target), [eyes], [])):
        pairs.append((eyes.path, target.with_name(f"mmproj-{target.stem}.gguf")))
    return pairs[::-1]


def _check_local(model: Model) -> None:
    if model.server:
        what = _("{name} is on a server.").format(name=model.title)
        raise BonsaiError(what, _("Only the models on this computer can be changed from here."))


def _taken(name: str) -> BonsaiError:
    return BonsaiError(_("{name} is there already.").format(name=name), _("Choose another name."))
