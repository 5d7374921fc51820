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
    # Used in place of the chat template inside the file.
    template_file: Path | None = None
    # Where a file outside the library comes from, such as "Ollama". Bonsai never deletes it.
    source: str = field(default="", compare=False)
    # False while its drive is unplugged.
    available: bool = True
    # The address of the server that runs it, if that is not this app.
    server: str = ""

    @property
    def total_size(self) -> int:
        """With its projector: the one size that a person is told."""
        return self.size + (self.projector.size if self.projector else 0)

    @property
    def takes_tools(self) -> bool:
        """A server's template is not known, so it is tried."""
        return bool(self.server) or "tool_calls" in self.header.template

    @property
    def sees(self) -> bool:
        # A server does not say, and refuses a picture itself if it must.
        return bool(self.projector or self.server)

    @property
    def thinks(self) -> bool:
        return bool(self.entry.thinking_sampling) if self.entry else self.header.thinks


def expected_model(entry: Entry, variant: Variant, folder: Path) -> Model:
    """A catalogue model as it would be once downloaded."""
    file, eyes, path = variant.file, entry.projector, folder / variant.file.name
    return Model(
        name=path.stem.casefold(),
        title=entry.title,
        path=path,
        size=file.size,
        header=variant.header,
        projector=Projector(folder / eyes.name, eyes.size, Header()) if eyes else None,
        entry=entry,
        variant=variant,
        template_file=template_beside(path) if variant.community else None,
    )


def template_beside(model_file: Path) -> Path:
    return model_file.with_suffix(".jinja")
