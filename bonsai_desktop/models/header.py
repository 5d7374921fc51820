"""What a model file is, judged by its content alone."""

from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from bonsai_desktop.models import gguf
from bonsai_desktop.models.formats import Format, data_end, formats_of
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

_DRAFTER_ARCHITECTURES = ("dspark", "dflash", "eagle3")
_SAMPLING = {"temp": "temperature", "top_p": "top_p", "top_k": "top_k", "min_p": "min_p"}
_MOST_LAYERS = 4_096
_FLOAT_BYTES = 4


class FileRole(StrEnum):
    MODEL = "model"
    PROJECTOR = "projector"
    DRAFTER = "drafter"
    OTHER = "other"


@dataclass(frozen=True)
class Geometry:
    """What decides how much memory a chat takes."""

    context: int = 0
    layers: int = 0
    attention_layers: int = 0
    # Summed over the attention layers, because some models vary it from layer to layer.
    total_kv_heads: int = 0
    key_size: int = 0
    value_size: int = 0
    # A hybrid model's recurrent state: the same whatever the chat's length.
    state_bytes: int = 0


@dataclass(frozen=True)
class Header:
    architecture: str = ""
    role: FileRole = FileRole.MODEL
    name: str = ""
    geometry: Geometry = field(default_factory=Geometry)
    # Of the model's embeddings; for a projector, of the model that it was made for.
    width: int = 0
    weights: int = 0
    template: str = ""
    # (request field, value) that the file recommends.
    sampling: tuple[tuple[str, float], ...] = ()
    tensor_types: tuple[int, ...] = ()
    formats: frozenset[Format] = frozenset()
    # `prism.hadamard.version`; 0 for weights that are not rotated.
    rotation: int = 0
    draft_head: bool = False
    part: int = 0
    parts: int = 1
    missing_bytes: int = 0
    # Not in the file: set once it is recognised as one of the catalogue's.
    catalogue_name: str = ""

    @property
    def thinks(self) -> bool:
        return "enable_thinking" in self.template

    @property
    def keeps_thoughts(self) -> bool:
        """Its template gives every earlier answer a think block, and expects the thought in it."""
        return "preserve_thinking" in self.template

    def joined(self, part: "Header") -> "Header":
        """With a further part of the same split model."""
        return replace(
            self,
            weights=self.weights + part.weights,
            formats=self.formats | part.formats,
            tensor_types=tuple(sorted({*self.tensor_types, *part.tensor_types})),
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"formats": sorted(self.formats)}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Header":
        typed: dict[str, Any] = {
            "role": FileRole(data["role"]),
            "geometry": Geometry(**data["geometry"]),
            "sampling": tuple(map(tuple, data["sampling"])),
            "tensor_types": tuple(data["tensor_types"]),
            "formats": frozenset(map(Format, data["formats"])),
        }
        return Header(**(data | typed))


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            return parse_header(file, path.stat().st_size, path.name)
    except OSError as error:
        raise unreadable(path.name, error) from error


def parse_header(source: gguf.Source, size: int, name: str) -> Header:
    try:
        return _describe(gguf.read_gguf(source, size), size)
    except gguf.CutShortError as error:
        raise incomplete(name, str(error)) from error
    except gguf.NotGgufError as error:
        raise _bad_file(_("{name} is not a model file."), name, str(error)) from error
    except gguf.DamagedError as error:
        raise damaged(name, str(error)) from error


def incomplete(name: str, details: str) -> BonsaiError:
    return _bad_file(_("{name} is incomplete: its download was probably cut short."), name, details)


def damaged(name: str, details: str) -> BonsaiError:
    return _bad_file(_("{name} is damaged."), name, details)


def unreadable(name: str, error: OSError) -> BonsaiError:
    return BonsaiError(
        _("Bonsai cannot open {name}.").format(name=name),
        _("Check that its drive is plugged in and that you may read it, or choose another model."),
        details=repr(error),
        remedy=Remedy.CHOOSE_MODEL,
    )


def _bad_file(what: str, name: str, details: str) -> BonsaiError:
    advice = _("Download it again, or choose another model.")
    return BonsaiError(what.format(name=name), advice, details=details, remedy=Remedy.CHOOSE_MODEL)


class _Keys:
    """Typed access to metadata, where a value of the wrong type counts as absent."""

    def __init__(self, metadata: dict[str, gguf.Value]) -> None:
        self._metadata = metadata

    def text(self, key: str) -> str:
        value = self._metadata.get(key)
        return value if isinstance(value, str) else ""

    def numbers(self, key: str) -> list[int]:
        value = self._metadata.get(key.format(arch=self.text("general.architecture")))
        values = value if isinstance(value, tuple) else (value,)
        return [number for number in values if isinstance(number, int) and number >= 0]

    def number(self, key: str) -> int:
        return max(self.numbers(key), default=0)


def _describe(file: gguf.Gguf, size: int) -> Header:
    keys = _Keys(file.metadata)
    formats = formats_of(file, size)
    rotated = any(key.startswith("prism.hadamard.") for key in file.metadata)
    return Header(
        architecture=keys.text("general.architecture"),
        role=_role(keys),
        name=keys.text("general.name"),
        geometry=_geometry(keys),
        width=keys.number("clip.vision.projection_dim") or keys.number("{arch}.embedding_length"),
        weights=sum(tensor.weights for tensor in file.tensors),
        template=keys.text("tokenizer.chat_template"),
        sampling=tuple(
            (name, round(value, 4))
            for key, name in _SAMPLING.items()
            if isinstance(value := file.metadata.get(f"general.sampling.{key}"), int | float)
            and 0 <= value <= 1_000
        ),
        tensor_types=tuple(sorted({tensor.type_id for tensor in file.tensors})),
        formats=formats,
        rotation=keys.number("prism.hadamard.version") or int(rotated),
        draft_head=keys.number("{arch}.nextn_predict_layers") > 0,
        part=keys.number("split.no"),
        parts=keys.number("split.count") or 1,
        missing_bytes=max(0, data_end(file, formats) - size),
    )


def _role(keys: _Keys) -> FileRole:
    architecture = keys.text("general.architecture")
    if architecture == "clip":
        return FileRole.PROJECTOR if keys.number("clip.has_vision_encoder") else FileRole.OTHER
    if architecture.startswith(_DRAFTER_ARCHITECTURES):
        return FileRole.DRAFTER
    only_embeds = keys.numbers("{arch}.attention.causal") == [False]
    if only_embeds or keys.text("general.type") in ("adapter", "imatrix"):
        return FileRole.OTHER
    return FileRole.MODEL


def _geometry(keys: _Keys) -> Geometry:
    # The draft head is counted among the blocks, but is no part of the model's own state.
    layers = max(0, keys.number("{arch}.block_count") - keys.number("{arch}.nextn_predict_layers"))
    if layers > _MOST_LAYERS:
        raise gguf.DamagedError(f"{layers} layers")
    heads = keys.number("{arch}.attention.head_count")
    kv_heads = keys.numbers("{arch}.attention.head_count_kv") or [heads]
    if len(kv_heads) == 1:
        kv_heads *= layers
    interval = keys.number("{arch}.full_attention_interval") or 1
    attending = [count for count in kv_heads[interval - 1 : layers : interval] if count]
    head_size = keys.number("{arch}.embedding_length") // heads if heads else 0
    return Geometry(
        context=keys.number("{arch}.context_length"),
        layers=layers,
        attention_layers=len(attending),
        total_kv_heads=sum(attending),
        key_size=keys.number("{arch}.attention.key_length") or head_size,
        value_size=keys.number("{arch}.attention.value_length") or head_size,
        state_bytes=(layers - len(attending)) * _state_floats(keys) * _FLOAT_BYTES,
    )


def _state_floats(keys: _Keys) -> int:
    """One recurrent layer's convolution window and state matrix."""
    inner, state = keys.number("{arch}.ssm.inner_size"), keys.number("{arch}.ssm.state_size")
    window = max(0, keys.number("{arch}.ssm.conv_kernel") - 1)
    return window * (inner + 2 * keys.number("{arch}.ssm.group_count") * state) + state * inner
