"""The Bonsai models that can be downloaded, from `resources/catalogue.toml`."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.header import Geometry, Header
from bonsai_desktop.system.downloads import Download, Pin
from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.units import MIB


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str
    size: int
    sha256: str

    def download(self, folder: Path) -> Download:
        revisions = dict.fromkeys((self.revision, "main"))
        urls = tuple(hub_url(self.repo, revision, self.name) for revision in revisions)
        return Download(urls, folder / self.name, (Pin(self.size, self.sha256),))


@dataclass(frozen=True)
class Variant:
    """One packing of a model's weights."""

    file: HubFile
    format: Format
    # What the file's header is known to say, so that it can be judged before the download.
    header: Header
    alias: str = ""
    old_name: str = ""


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    aliases: tuple[str, ...]
    licence: str
    rank: int
    variants: tuple[Variant, ...]
    projector: HubFile | None
    sampling: Mapping[str, float]
    thinking_sampling: Mapping[str, float] | None


def hub_url(repo: str, revision: str, name: str) -> str:
    endpoint = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    return f"{endpoint.rstrip('/')}/{repo}/resolve/{revision}/{quote(name)}"


@functools.cache
def entries() -> tuple[Entry, ...]:
    """Best first."""
    data = read_toml("catalogue.toml")
    return tuple(sorted((_entry(row, data) for row in data["models"]), key=lambda e: e.rank))


def named(name: str) -> Entry | None:
    return next((e for e in entries() if name.casefold() in (e.name, *e.aliases)), None)


def recognise(size: int, header: Header) -> tuple[Entry, Variant] | None:
    """By exact size and packing, so that a renamed file is known and a namesake is not."""
    for entry in entries():
        for variant in entry.variants:
            known = variant.header
            if (
                variant.file.size == size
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
        return HubFile(repo, revision, file["name"], file["size"], file["sha256"])

    def variant(file: dict[str, Any]) -> Variant:
        packing = Format(file["format"])
        header = Header(
            architecture=shape["architecture"],
            geometry=geometry,
            formats=frozenset({packing}),
            rotation=row.get("rotation", 0),
            draft_head=file.get("draft_head", False),
        )
        return Variant(
            hub_file(file), packing, header, file.get("alias", ""), file.get("old_name", "")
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
