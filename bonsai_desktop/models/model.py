"""A model on this computer."""

from dataclasses import dataclass, field
from pathlib import Path

from bonsai_desktop.models.catalogue import Entry, Variant
from bonsai_desktop.models.header import Header
from bonsai_desktop.system.errors import BonsaiError


@dataclass(frozen=True)
class Projector:
    """The `mmproj` file that lets a model see pictures."""

    path: Path
    size: int
    header: Header = field(compare=False)


@dataclass(frozen=True)
class Model:
    # Unique in the library, and what chats and settings store: the file's name in lower case.
    name: str
    title: str
    path: Path
    # Of all parts, if the model is split.
    size: int
    header: Header
    projector: Projector | None = None
    entry: Entry | None = field(default=None, compare=False)
    variant: Variant | None = field(default=None, compare=False)
    # Why the file cannot be used. Such a model stays listed, so that the person learns why.
    problem: BonsaiError | None = field(default=None, compare=False)

    @property
    def sees(self) -> bool:
        return self.projector is not None
