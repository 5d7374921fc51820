"""Turns a folder of files into models: split files joined, projectors paired."""

import contextlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.models import catalogue
from bonsai_desktop.models.header import FileRole, Header, incomplete, read_header
from bonsai_desktop.models.header_cache import HeaderCache
from bonsai_desktop.models.model import Model, Projector, template_beside
from bonsai_desktop.models.pairing import projector_for
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

# Deep enough for publisher/repository/packing/file, which is how other apps keep models.
FOLDER_DEPTH = 3
_PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)


def scan(files: Iterable[Path], headers: HeaderCache, source: str = "") -> list[Model]:
    models: list[Model] = []
    projectors: list[Projector] = []
    for path in files:
        if is_draft_head(path.name) or ((part := _PART.search(path.name)) and int(part[1]) > 1):
            continue
        try:
            header, size = _whole(path, headers)
        except BonsaiError as problem:
            models.append(Model(_name(path), path.stem, path, 0, Header(), problem=problem))
            continue
        if header.role is FileRole.PROJECTOR:
            projectors.append(Projector(path, size, header))
        elif header.role is FileRole.MODEL and not header.part:
            models.append(_model(path, size, header))
    return [replace(_paired(model, models, projectors), source=source) for model in models]


def with_projector(model: Model, file: str) -> Model:
    """With that projector in place of its own, if one is named."""
    if not file:
        return model
    path = Path(file).expanduser().absolute()
    header = Header()
    with contextlib.suppress(BonsaiError):
        header = read_header(path)
    if header.role is not FileRole.PROJECTOR or model.header.width not in (0, header.width):
        raise BonsaiError(
            _("{name} is not a projector for {model}.").format(name=path.name, model=model.title),
            _("Correct the projector file under Advanced, or BONSAI_MMPROJ."),
            remedy=Remedy.MEMORY_SETTINGS,
        )
    return replace(model, projector=Projector(path, path.stat().st_size, header))


def is_draft_head(name: str) -> bool:
    """One that is published apart has its model's header, so llama.cpp too goes by the name."""
    return name.rpartition("/")[2].casefold().startswith("mtp-")


def part_names(name: str) -> list[str]:
    """The files of the split model that this is a part of; or just this one."""
    if not (part := _PART.search(name)):
        return [name]
    numbers = range(1, int(part[2]) + 1)
    return [_PART.sub(f"-{number:05}-of-{part[2]}", name) for number in numbers] or [name]


def files_of(model: Model) -> list[Path]:
    """Without its projector, which other models may share."""
    parts = [model.path.with_name(name) for name in part_names(model.path.name)]
    return [*parts, model.template_file] if model.template_file else parts


def gguf_files(folder: Path, depth: int = FOLDER_DEPTH) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            found = sorted(listing, key=lambda item: (item.is_dir(), item.name.casefold()))
    except OSError:
        return
    # Names with a leading dot include the `._` twins that macOS leaves on other drives.
    for item in (item for item in found if not item.name.startswith(".")):
        if os.path.isdir(item):  # noqa: PTH112
            yield from gguf_files(Path(item), depth - 1) if depth else ()
        elif item.name.lower().endswith(".gguf"):
            yield Path(item)


def _whole(path: Path, headers: HeaderCache) -> tuple[Header, int]:
    """The header and size of a model, with all its parts taken together."""
    header, size = headers.get(path), 0
    parts = [path.with_name(name) for name in part_names(path.name)]
    if (len(parts) < header.parts and not header.part) or not all(map(Path.exists, parts)):
        raise incomplete(path.name, f"not all of its {header.parts} parts are there")
    for part in parts:
        if missing := headers.get(part).missing_bytes:
            raise incomplete(part.name, f"{missing} bytes are missing")
        header = header if part == path else header.joined(headers.get(part))
        size += part.stat().st_size
    return header, size


def _stem(path: Path) -> str:
    """Jan calls every file model.gguf, and names its folder instead."""
    stem = Path(_PART.sub("", path.name)).stem
    return path.parent.name if stem == "model" else stem


def _name(path: Path) -> str:
    return _stem(path).casefold()


def _model(path: Path, size: int, header: Header) -> Model:
    # Converters often store the name of whatever folder they worked in, such as "Hf".
    title = header.name[:80] if re.search(r"\d", header.name) else _stem(path)
    model = Model(_name(path), " ".join(re.split(r"[-\s]+", title)), path, size, header)
    with contextlib.suppress(OSError):
        # If there is one, it says whether the model thinks and takes tools.
        beside = template_beside(path)
        header = replace(header, template=beside.read_text(encoding="utf-8", errors="replace"))
        model = replace(model, header=header, template_file=beside)
    if known := catalogue.recognise(path.name, size, header):
        entry, variant = known
        header = replace(header, catalogue_name=entry.name)
        model = replace(model, title=entry.title, header=header, entry=entry, variant=variant)
    return model


def _paired(model: Model, models: list[Model], projectors: list[Projector]) -> Model:
    neighbours = [other for other in models if other.path.parent == model.path.parent]
    return replace(model, projector=projector_for(model, projectors, neighbours))


def told_apart(models: list[Model]) -> list[Model]:
    """The first keeps a shared name, so that a newcomer never renames a model in use."""
    named: dict[str, Model] = {}
    for model in models:
        name, place = model.name, (model.source or model.path.parent.name).casefold()
        while name in named:
            name = f"{place}/{name}"
        named[name] = replace(model, name=name)
    stems: defaultdict[str, set[str]] = defaultdict(set)
    for model in models:
        stems[model.title].add(_stem(model.path))
    told: list[Model] = []
    seen: Counter[str] = Counter()
    for model in named.values():
        title = (
            f"{model.title} ({_stem(model.path)})" if len(stems[model.title]) > 1 else model.title
        )
        seen[title] += 1
        told.append(replace(model, title=f"{title} ({seen[title]})" if seen[title] > 1 else title))
    return told
