"""The licences of everything inside. A package holds them all as files in `resources/licences`."""

import importlib.metadata as metadata
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.system.edition import is_packaged
from bonsai_desktop.system.resources import resource

_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# The last two are where soundfile has those of its decoders.
_NOTICE_FOLDERS = ("-info", "_soundfile_data", "licensing")
_REQUIREMENT = re.compile(r"([\w.-]+)\s*(?:\[(.*?)\])?")
_ONLY_FOR_EXTRA = re.compile(r"""extra\s*==\s*["'](.*?)["']""")


@dataclass(frozen=True)
class Licence:
    name: str
    text: str


def all_licences(downloaded_engines: Path) -> list[Licence]:
    """Blocking. Bonsai's own comes first."""
    found = [Licence(file.stem, _read([file])) for file in resource("licences").glob("*.txt")]
    found.append(Licence("Lucide", _read([resource("icons", "LICENSE-lucide.txt")])))
    for engine in (*resource("engines").glob("*"), *downloaded_engines.glob("[!.]*")):
        files = (*engine.glob("*"), *engine.glob("*/*"))
        if text := _read(file for file in files if _NOTICE.match(file.name)):
            found.append(Licence(f"llama.cpp {engine.name}", text))
    if not is_packaged():
        found += map(licence_of, _needed_by("bonsai-desktop", "", set()))
    return sorted(found, key=lambda it: (not it.name.startswith("bonsai"), it.name.casefold()))


def licence_of(library: metadata.Distribution) -> Licence:
    """What it declares, and the texts that it brings."""
    fields = ("License-Expression", "License", "Author", "Author-email", "Home-page", "Project-URL")
    lines = [f"{key}: {value}" for key in fields for value in library.metadata.get_all(key, [])]
    files = (
        Path(str(file.locate()))
        for file in library.files or ()
        if file.parts[0].endswith(_NOTICE_FOLDERS) and _NOTICE.search(str(file))
    )
    return Licence(f"{library.name} {library.version}", "\n".join([*lines, "", _read(files)]))


def _needed_by(name: str, extras: str, seen: set[str]) -> Iterator[metadata.Distribution]:
    try:
        library = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return
    if library.name not in seen:
        seen.add(library.name)
        yield library
    elif not extras:
        return
    for requirement in library.requires or ():
        extra = _ONLY_FOR_EXTRA.search(requirement)
        wanted = not extra or extra[1] in extras.split(",")
        if wanted and (parts := _REQUIREMENT.match(requirement)):
            yield from _needed_by(parts[1], parts[2] or "", seen)


def _read(files: Iterable[Path]) -> str:
    texts = (file.read_text("utf-8", "replace") for file in sorted(files) if file.is_file())
    return "\n\n".join(texts)
