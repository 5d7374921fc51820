"""The plan for any model on any engine: the largest sensible context that fits."""

from collections.abc import Iterator
from dataclasses import dataclass

from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.hardware import Hardware, short_name
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.cards import cards_for
from bonsai_desktop.engine.planning.plan import Arguments, Limits, Memory, Plan, Use
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import MIB, pages

SMALLEST_CONTEXT = 2_048
# Below this, exactness and speed are given up before any more context is.
USEFUL_CONTEXT = 8_192
LARGEST_CONTEXT = 131_072
# (GiB of memory up to, context), from the launcher of PrismML's demo.
CONTEXT_BY_RAM = ((11, 8_192), (23, 16_384), (35, 32_768), (71, 65_536))
SYSTEM_RESERVE_MIB = 512
MOST_CACHE_MIB = 8_192
MOST_CHECKPOINTS = 32
# Stop takes effect between batches, and a processor needs seconds for the default 2,048.
PROCESSOR_BATCH = 256
# Some vision models must read a whole picture in one batch.
PROCESSOR_BATCH_WITH_PICTURES = 512
IMAGE_TOKENS = 1_024


@dataclass(frozen=True)
class _Shape:
    context: int
    kv_type: str
    gpu_layers: int
    projector_on_card: bool


def plan_general(model: Model, hardware: Hardware, route: Route, limits: Limits) -> Plan:
    return _Planner(model, hardware, route, limits).plan()


class _Planner:
    def __init__(self, model: Model, hardware: Hardware, route: Route, limits: Limits) -> None:
        self.model, self.hardware, self.route, self.limits = model, hardware, route, limits
        self.geometry = model.header.geometry
        self.sees = model.sees and not limits.no_projector and "--mmproj" in route.abilities.flags
        self.flash = "-fa" in route.abilities.flags and not limits.no_flash_attention
        self.kv_types = self._kv_types()
        # The engine counts the output as one more layer.
        self.all_layers = self.geometry.layers + 1
        modest = sizes.chat_mib(self.geometry, self.kv_types[0], USEFUL_CONTEXT)
        modest += model.size / MIB + sizes.working_mib(model, USEFUL_CONTEXT, on_card=True)
        self.cards = cards_for(route, hardware, modest)

    def plan(self) -> Plan:
        shapes = list(self._shapes())
        shape = next((shape for shape in shapes if self._spare_mib(shape) >= 0), shapes[-1])
        memory = self._memory(shape)
        checkpoints, cache_mib = self._caches(shape)
        recent = cache_mib + checkpoints * self.geometry.state_bytes / MIB
        fits = self._spare_mib(shape) >= 0
        return Plan(
            arguments=self._arguments(shape, checkpoints, cache_mib),
            env=self._env(shape),
            context=shape.context,
            kv_type=shape.kv_type,
            gpu_layers=shape.gpu_layers,
            sees=self.sees,
            projector_on_card=shape.projector_on_card,
            memory=Memory(memory.card, {**memory.system, Use.RECENT_CHATS: recent}),
            reasons=tuple(self._reasons(shape, shapes[0], fits)),
            fits=fits,
        )

    def _kv_types(self) -> list[str]:
        """Most exact first. q8_0 halves f16, and on a processor it is faster as well."""
        known: list[str] = [
            kind for kind in ("q8_0", "q4_0") if kind in self.route.abilities.kv_types
        ]
        if not (known and self.flash and sizes.can_quantise_kv(self.geometry)):
            return ["f16"]
        return known[-1:] if self.limits.small_kv else known

    def _contexts(self, on_own_card: bool) -> list[int]:
        ram_gib = round(self.hardware.ram_mib / 1024)
        by_ram = next((size for most, size in CONTEXT_BY_RAM if ram_gib <= most), LARGEST_CONTEXT)
        largest = min(
            LARGEST_CONTEXT if on_own_card else by_ram,
            self.geometry.context or USEFUL_CONTEXT,
            self.limits.context or LARGEST_CONTEXT,
        )
        powers = (1 << bits for bits in range(largest.bit_length(), 0, -1))
        return [largest, *(size for size in powers if SMALLEST_CONTEXT <= size < largest)]

    def _shapes(self) -> Iterator[_Shape]:
        """Every launch worth considering, best first."""
        most_layers = min(self.all_layers, self.limits.gpu_layers or self.all_layers)
        if self.cards.devices:
            contexts = self._contexts(on_own_card=not self.cards.shared)
            useful = [size for size in contexts if size >= USEFUL_CONTEXT] or contexts[:1]
            on_card = self.sees and not self.limits.projector_on_processor
            for projector_on_card in dict.fromkeys((on_card, False)):
                for kv_type in self.kv_types:
                    yield from (_Shape(n, kv_type, most_layers, projector_on_card) for n in useful)
            for context in contexts[len(useful) :]:
                if self.cards.shared or context > SMALLEST_CONTEXT:
                    yield _Shape(context, self.kv_types[-1], most_layers, False)
            for layers in range(most_layers - 1, 0, -1):
                yield _Shape(useful[-1], self.kv_types[0], layers, False)
        contexts = self._contexts(on_own_card=False)
        for kv_type in self.kv_types:
            yield from (_Shape(n, kv_type, 0, False) for n in contexts if n >= USEFUL_CONTEXT)
        for context in contexts:
            if context < USEFUL_CONTEXT:
                yield from (_Shape(context, kv_type, 0, False) for kv_type in self.kv_types)

    def _memory(self, shape: _Shape) -> Memory:
        share = shape.gpu_layers / self.all_layers
        whole = {
            Use.MODEL: self.model.size / MIB,
            Use.CHAT: sizes.chat_mib(self.geometry, shape.kv_type, shape.context),
        }
        card = {use: mib * share for use, mib in whole.items() if share}
        system = {use: mib * (1 - share) for use, mib in whole.items() if share < 1}
        if share:
            count = len(self.cards.devices)
            card[Use.WORKING] = count * sizes.working_mib(self.model, shape.context, on_card=True)
        if share < 1:
            system[Use.WORKING] = sizes.working_mib(self.model, shape.context, on_card=False)
        if self.sees:
            place = card if shape.projector_on_card else system
            place[Use.PICTURES] = sizes.projector_mib(self.model)
        return Memory(card, system)

    def _spare_mib(self, shape: _Shape) -> float:
        """System memory left over; negative if either budget is exceeded."""
        memory = self._memory(shape)
        on_card, in_system = sum(memory.card.values()), sum(memory.system.values())
        if on_card > self.cards.budget_mib:
            return self.cards.budget_mib - on_card
        in_system += on_card if self.cards.shared else 0
        return self.hardware.ram_free_mib - SYSTEM_RESERVE_MIB - in_system

    def _caches(self, shape: _Shape) -> tuple[int, int]:
        """Checkpoints, without which a hybrid reads a chat again each turn, and MiB for chats."""
        spare = max(0.0, self._spare_mib(shape))
        state_mib = self.geometry.state_bytes / MIB
        checkpoints = MOST_CHECKPOINTS
        if state_mib:
            checkpoints = int(min(MOST_CHECKPOINTS, 0.4 * spare / state_mib))
        return checkpoints, int(min(MOST_CACHE_MIB, (spare - checkpoints * state_mib) / 2))

    def _arguments(self, shape: _Shape, checkpoints: int, cache_mib: int) -> tuple[str, ...]:
        abilities = self.route.abilities
        line = Arguments(abilities)
        line.add("-m", self.model.path)
        line.add("-c", shape.context)
        line.add("-np", 1)
        line.add("-t", self.hardware.cpu_cores)
        line.add("-ngl", 999 if shape.gpu_layers == self.all_layers else shape.gpu_layers)
        used = self.cards.devices if shape.gpu_layers else ()
        line.add("--device", ",".join(device.id for device in used) or "none")
        line.add("--fit", "off")
        line.add("--jinja")
        if evidence.FLASH_TAKES_VALUE in abilities.marks:
            line.add("-fa", "on" if self.flash else "off")
        elif self.flash:
            line.add("-fa")
        line.add("-ctk", shape.kv_type)
        line.add("-ctv", shape.kv_type)
        if not shape.gpu_layers:
            line.add("-b", PROCESSOR_BATCH_WITH_PICTURES if self.sees else PROCESSOR_BATCH)
        line.add("--cache-ram", cache_mib)
        line.add("--ctx-checkpoints", checkpoints)
        if self.sees and self.model.projector:
            line.add("--mmproj", self.model.projector.path)
            if used and not shape.projector_on_card:
                line.add("--no-mmproj-offload")
            if not (shape.projector_on_card and self.route.backend is Backend.CUDA):
                line.add("--image-max-tokens", IMAGE_TOKENS)
        if self.limits.no_repack:
            line.add("--no-repack")
        return line.done()

    def _env(self, shape: _Shape) -> dict[str, str]:
        env = {}
        if self.sees and not shape.gpu_layers:
            # Otherwise the projector takes any card that it finds, whatever `--device` says.
            # On conda-forge's build BLAS reads a picture in 4 s instead of 30.
            has_blas = evidence.BLAS in self.route.abilities.marks
            env["MTMD_BACKEND_DEVICE"] = "BLAS" if has_blas else "CPU"
        if self.limits.no_metal_tensor:
            env["GGML_METAL_TENSOR_DISABLE"] = "1"
        return env

    def _reasons(self, shape: _Shape, best: _Shape, fits: bool) -> Iterator[str]:
        card = " + ".join(short_name(device.name) for device in self.cards.devices)
        if shape.gpu_layers == self.all_layers:
            yield _("The whole model fits on {card}.").format(card=card)
        elif shape.gpu_layers:
            yield _(
                "Only {share}% of the model goes on {card}. The processor runs the rest, slowly."
            ).format(share=100 * shape.gpu_layers // self.all_layers, card=card)
        elif card:
            yield _("{card} has too little free memory, so the processor runs the model.").format(
                card=card
            )
        else:
            yield _("The processor runs the model.")
        if shape.context == self.geometry.context:
            room = _("A chat holds about {pages} pages, all that this model was trained for.")
        elif shape.context < best.context:
            room = _("A chat holds about {pages} pages, as much as fits in the free memory.")
        else:
            room = _("A chat holds about {pages} pages.")
        yield room.format(pages=pages(shape.context))
        if shape.kv_type == "q4_0":
            yield _("Chats are remembered a little less exactly, to save memory.")
        if self.sees and shape.gpu_layers and not shape.projector_on_card:
            yield _("The processor reads pictures, to save graphics memory.")
        if not fits:
            yield _("Too little memory is free, so it may be very slow. Close other programs.")
