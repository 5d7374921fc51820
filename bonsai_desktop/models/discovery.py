"""All models in use: the library's folder, and files that are used where they are."""

import os
from collections.abc import Sequence
from pathlib import Path

from bonsai_desktop.models import other_apps
from bonsai_desktop.models.header import FileRole, Header, incomplete, read_header
from bonsai_desktop.models.header_cache import HeaderCache
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.scan import gguf_files, part_names, scan, told_apart
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.files import read_cache, write_cache
from bonsai_desktop.system.i18n import _

VERSION = 1


def gather(folder: Path, linked: Sequence[Path], cache: Path) -> list[Model]:
    """What lies on an unplugged drive stays listed, under the name that it had."""
    headers, seen = HeaderCache(cache / "headers.json"), read_cache(cache / "seen.json", VERSION)
    models = scan(gguf_files(folder), headers)
    if not os.path.isdir(folder):  # noqa: PTH112
        away = (Path(path) for path in seen if Path(path).is_relative_to(folder))
        models += [_unavailable(path, seen.get(str(path)), "") for path in away]
    for path in linked:
        if not any(model.path == path for model in models):
            found = _in_place(path, headers)
            models.append(found or _unavailable(path, seen.get(str(path)), str(path.parent)))
    headers.save()
    if (now := {str(model.path): [model.name, model.title] for model in models}) != seen:
        write_cache(cache / "seen.json", VERSION, now)
    return told_apart(models)


def usable_model_file(path: Path) -> Path:
    """The file to load: of a split model, its first part. Raises if it is none."""
    path = path.with_name(part_names(path.name)[0])
    header = read_header(path)
    if header.missing_bytes:
        raise incomplete(path.name, f"{header.missing_bytes} bytes are missing")
    if header.role is not FileRole.MODEL:
        raise BonsaiError(
            _("{name} is a helper file, not a model that can chat.").format(name=path.name),
            _("Add the model's own file. Its image reader is found if it is in the same folder."),
        )
    return path


def _in_place(path: Path, headers: HeaderCache) -> Model | None:
    """Read with its neighbours, among which its projector is."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    app, folder = next(
        ((a, f) for a, f in other_apps.places() if path.is_relative_to(f)), ("", path)
    )
    if app == other_apps.OLLAMA:
        models = other_apps.models_of(app, folder, headers)
    else:
        files = dict.fromkeys([path, *gguf_files(path.parent, 0)])
        models = scan(files, headers, app or str(path.parent))
    return next((model for model in models if model.path == path), None)


def _unavailable(path: Path, names: Sequence[str] | None, source: str) -> Model:
    name, title = names or (path.stem.casefold(), path.stem)
    problem = BonsaiError(
        _("{model} is not available: its drive is unplugged, or its file has moved.").format(
            model=title
        ),
        _("Plug the drive in, or choose another model."),
        remedy=Remedy.CHOOSE_MODEL,
    )
    return Model(name, title, path, 0, Header(), problem=problem, source=source, available=False)
