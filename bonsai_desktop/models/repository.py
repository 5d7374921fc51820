"""The models in a repository on the hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.models.header import FileRole
from bonsai_desktop.models.hub import Hub
from bonsai_desktop.models.model import Model, Projector
from bonsai_desktop.models.scan import is_draft_head, part_names
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

# Only to keep the list short. What a file is, its header decides.
_HELPERS = ("mmproj", "dspark", "dflash", "eagle3", "imatrix")


@dataclass(frozen=True)
class Offering:
    """One model of a repository, with its parts and projectors."""

    parts: tuple[HubFile, ...]
    projectors: tuple[HubFile, ...]

    @property
    def title(self) -> str:
        return PurePosixPath(self.parts[0].name).stem.split("-00001-of-")[0]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def offerings(files: Sequence[HubFile]) -> list[Offering]:
    """Smallest first, each split model once and only if it is complete."""
    ggufs = {file.name: file for file in files if file.name.lower().endswith(".gguf")}
    projectors = sorted(
        (f for f in ggufs.values() if "mmproj" in f.name.lower()), key=lambda f: f.size
    )
    found = [
        Offering(tuple(ggufs[part] for part in parts), tuple(projectors))
        for name in ggufs
        if not any(word in name.lower() for word in _HELPERS)
        and not is_draft_head(name)
        and (parts := part_names(name))[0] == name
        and all(part in ggufs for part in parts)
    ]
    return sorted(found, key=lambda offering: offering.size)


async def inspect(offering: Offering, hub: Hub) -> tuple[Model, list[HubFile]]:
    """The model as it would be here, and the files to download, its own first part last."""
    header = await hub.header(offering.parts)
    if header.role is not FileRole.MODEL:
        what = _("{name} is a helper file, not a model that can chat.")
        raise BonsaiError(what.format(name=offering.title), _("Choose another file."))
    files, projector = list(offering.parts), None
    for file in offering.projectors:
        eyes = await hub.header([file])
        if eyes.role is FileRole.PROJECTOR and eyes.width == header.width:
            files.append(file)
            projector = Projector(Path(file.name), file.size, eyes)
            break
    model = Model(
        "", offering.title, Path(offering.parts[0].name), offering.size, header, projector
    )
    return model, files[::-1]
