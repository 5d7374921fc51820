"""Turns a folder of files into models: split files joined, projectors paired."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.models import catalogue
from bonsai_desktop.models.header import Header, Role, incomplete
from bonsai_desktop.models.header_cache import HeaderCache
from bonsai_desktop.models.model import Model, Projector
from bonsai_desktop.models.pairing import projector_for
from bonsai_desktop.system.errors import BonsaiError

# Deep enough for publisher/repository/packing/file, which is how other apps keep models.
FOLDER_DEPTH = 3
_PART = re.compile(r"-(\d{5})-of-\d{5}(?=\.gguf$)", re.IGNORECASE)


def scan(folder: Path, headers: HeaderCache) -> list[Model]:
    models: list[Model] = []
    projectors: list[Projector] = []
    for path in gguf_files(folder):
        if (part := _PART.search(path.name)) and int(part[1]) > 1:
            continue
        try:
            header, size = _whole(path, headers)
        except BonsaiError as problem:
            models.append(Model(_name(path), path.stem, path, 0, Header(), problem=problem))
            continue
        if header.role is Role.PROJECTOR:
            projectors.append(Projector(path, size, header))
        elif header.role is Role.MODEL and not header.part:
            models.append(_model(path, size, header))
    return _told_apart([_paired(model, models, projectors) for model in models], folder)


def gguf_files(folder: Path, depth: int = FOLDER_DEPTH) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            found = sorted(listing, key=lambda item: item.name.casefold())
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
    header = headers.get(path)
    size = 0
    for number in range(1, header.parts + 1 if header.part == 0 else 2):
        part = path.with_name(_PART.sub(f"-{number:05}-of-{header.parts:05}", path.name))
        part = path if number == 1 else part
        if number > 1 and (part == path or not part.exists()):
            raise incomplete(path.name, f"part {number} of {header.parts} is missing")
        part_header = headers.get(part)
        if part_header.missing_bytes:
            raise incomplete(part.name, f"{part_header.missing_bytes} bytes are missing")
        header = replace(
            header,
            formats=header.formats | part_header.formats,
            tensor_types=tuple(sorted({*header.tensor_types, *part_header.tensor_types})),
        )
        size += part.stat().st_size
    return header, size


def _name(path: Path) -> str:
    return Path(_PART.sub("", path.name)).stem.casefold()


def _model(path: Path, size: int, header: Header) -> Model:
    if known := catalogue.recognise(size, header):
        entry, variant = known
        return Model(_name(path), entry.title, path, size, header, entry=entry, variant=variant)
    # Converters often store the name of whatever folder they worked in, such as "Hf".
    title = header.name[:80] if re.search(r"\d", header.name) else path.stem
    return Model(_name(path), " ".join(re.split(r"[-\s]+", title)), path, size, header)


def _paired(model: Model, models: list[Model], projectors: list[Projector]) -> Model:
    neighbours = [other for other in models if other.path.parent == model.path.parent]
    return replace(model, projector=projector_for(model, projectors, neighbours))


def _told_apart(models: list[Model], folder: Path) -> list[Model]:
    """Where two share a name or a title, fall back on what differs: the path."""
    names = Counter(model.name for model in models)
    models = [
        replace(model, name=model.path.relative_to(folder).with_suffix("").as_posix().casefold())
        if names[model.name] > 1
        else model
        for model in models
    ]
    titles = Counter(model.title for model in models)
    return [
        replace(model, title=f"{model.title} ({model.name})") if titles[model.title] > 1 else model
        for model in models
    ]
