"""The Bonsai models that can be downloaded, from `resources/catalogue.toml`."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.header import Geometry, Header
from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.units import MIB


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str
    size: int
    sha256: str

    @property
    def url(self) -> str:
        return hub_url(self.repo, self.revision, self.name)


@dataclass(frozen=True)
class Variant:
    """One packing of a model's weights."""

    file: HubFile
    format: Format
    # What the file's header is known to say, so that it can be judged before the download.
    header: Header
    alias: str = ""
    # Not the publisher's own file.
    community: bool = False
    # Bytes that the file loses when its draft head is made smaller; 0 if that is not offered.
    smaller_head_saves: int = 0

    def is_with_smaller_head(self, size: int) -> bool:
        """Nobody publishes that file, so its size is known only to the megabyte."""
        saves = self.smaller_head_saves
        return bool(saves) and abs(self.file.size - saves - size) < MIB


@dataclass(frozen=True)
class Entry:
    """One model of the catalogue, in all its packings."""

    name: str
    title: str
    aliases: tuple[str, ...]
    licence: str
    rank: int
    variants: tuple[Variant, ...]
    projector: HubFile | None
    sampling: Mapping[str, float]
    thinking_sampling: Mapping[str, float] | None


def hub_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def hub_url(repo: str, revision: str, name: str) -> str:
    return f"{hub_endpoint()}/{repo}/resolve/{revision}/{quote(name)}"


@functools.cache
def entries() -> tuple[Entry, ...]:
    """Best first."""
    data = read_toml("catalogue.toml")
    return tuple(sorted((_entry(row, data) for row in data["models"]), key=lambda e: e.rank))


def named(name: str) -> Entry | None:
    for entry in entries():
        names = (entry.name, *entry.aliases, *(v.alias for v in entry.variants if v.alias))
        if name.casefold() in names:
            return entry
    return None


def with_file(name: str) -> tuple[Entry, Variant] | None:
    return next(((e, v) for e in entries() for v in e.variants if v.file.name == name), None)


def recognise(name: str, size: int, header: Header) -> tuple[Entry, Variant] | None:
    """By packing and size, whatever the name; under its own name, also a revised file."""
    for entry in entries():
        for variant in entry.variants:
            known = variant.header
            revised = name == variant.file.name and abs(size - variant.file.size) < size / 100
            shrunk = header.draft_head and variant.is_with_smaller_head(size)
            if (
                (variant.file.size == size or revised or shrunk)
                and known.architecture == header.architecture
                and known.formats <= header.formats
            ):
                return entry, variant
    return None


def _entry(row: dict[str, Any], data: dict[str, Any]) -> Entry:
    shape = data["shapes"][row["shape"]]
    geometry = Geometry(
        context=shape["context"],
        layers=shape["layers"],
        attention_layers=shape["attention_layers"],
        total_kv_heads=shape["attention_layers"] * shape["kv_heads"],
        key_size=shape["head_size"],
        value_size=shape["head_size"],
        state_bytes=shape.get("state_mib", 0) * MIB,
    )

    def hub_file(file: dict[str, Any]) -> HubFile:
        repo, revision = file.get("repo", row["repo"]), file.get("revision", row["revision"])
        return HubFile(repo, revision, file["name"], file["size"], file.get("sha256", ""))

    def variant(file: dict[str, Any]) -> Variant:
        packing = Format(file["format"])
        header = Header(
            architecture=shape["architecture"],
            catalogue_name=row["name"],
            geometry=geometry,
            weights=int(row["billions"] * 1e9),
            formats=frozenset({packing}),
            rotation=row.get("rotation", 0),
            draft_head=file.get("draft_head", False),
        )
        return Variant(
            hub_file(file),
            packing,
            header,
            file.get("alias", ""),
            file.get("community", False),
            file.get("smaller_head_saves", 0),
        )

    return Entry(
        name=row["name"],
        title=row["title"],
        aliases=tuple(row.get("aliases", ())),
        licence=row["licence"],
        rank=row["rank"],
        variants=tuple(variant(file) for file in row["files"]),
        projector=hub_file(row["projector"]) if "projector" in row else None,
        sampling=data["sampling"][row["sampling"]],
        thinking_sampling=data["sampling"].get(row.get("thinking_sampling")),
    )
