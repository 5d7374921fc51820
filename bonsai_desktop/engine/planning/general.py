"""The plan for any model on any engine: the largest sensible context that fits."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.hardware import Hardware, short_name
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.cards import cards_for
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.planning.plan import (
    CHECKPOINTS_WHEN_SAVING,
    Arguments,
    Limits,
    Memory,
    MemoryUse,
    Plan,
    chosen,
)
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import MIB, pages

SMALLEST_CONTEXT = 2_048
# Below this, exactness and speed are given up before any more context is.
USEFUL_CONTEXT = 8_192
LARGEST_CONTEXT = 131_072
# (GiB of memory up to, context), from the launcher of PrismML's demo.
CONTEXT_BY_RAM = ((11, 8_192), (23, 16_384), (35, 32_768), (71, 65_536))
# Backend: (most tokens drafted, least probability), as the publisher advises.
DRAFTING = {Backend.CUDA: (3, 0.1), Backend.METAL: (1, 0.6)}
LEAST_CACHE_MIB, MOST_CACHE_MIB = 512, 8_192
CACHED_CHATS = 4
USEFUL_CACHE_MIB = 64
MOST_CHECKPOINTS = 32
# Stop takes effect between batches, and a processor needs seconds for the default 2,048.
PROCESSOR_BATCH = 256
# It reads 4 % faster, which a small model can afford. Some vision models need a picture in one.
LARGER_PROCESSOR_BATCH = 512
SMALL_MODEL_WEIGHTS = 2e9
# Lookup drafting: after so many tokens that came before, the next 15 are guessed to follow again.
# A hybrid pays more for a wrong guess, since it cannot step back.
LOOKUP_MATCH, HYBRID_LOOKUP_MATCH, LOOKUP_TOKENS = 5, 8, 15
IMAGE_TOKENS, MOST_IMAGE_TOKENS = 1_024, 4_096


@dataclass(frozen=True)
class _Shape:
    context: int
    kv_type: str
    gpu_layers: int
    projector_on_card: bool


class GeneralPlanner:
    def __init__(
        self, model: Model, hardware: Hardware, route: Route, limits: Limits, knobs: Knobs
    ) -> None:
        self.knobs = knobs
        self.model, self.hardware, self.route, self.limits = model, hardware, route, limits
        self.geometry = model.header.geometry
        self.sees = model.sees and not limits.no_projector and "--mmproj" in route.abilities.flags
        self.flash = "-fa" in route.abilities.flags and not limits.no_flash_attention
        self.flash = self.flash and knobs.flash_attention is not False
        self.kv_types = self._kv_types()
        can_draft = model.header.draft_head and evidence.DRAFT_HEAD in route.abilities.marks
        self.advised = DRAFTING.get(route.backend, (0, 0.6))
        self.draft_tokens = chosen(knobs.draft_tokens, self.advised[0]) * can_draft
        self.can_look_up = "--spec-ngram-simple-size-n" in route.abilities.flags
        self.reserve_mib = sizes.SYSTEM_RESERVE_MIB
        # The engine counts the output as one more layer.
        self.all_layers = self.geometry.layers + 1
        modest = sizes.chat_mib(self.geometry, self.kv_types[0], USEFUL_CONTEXT)
        modest += model.size / MIB + sizes.working_mib(model, USEFUL_CONTEXT, on_card=True)
        self.cards = cards_for(route, hardware, modest)
        margin = self.cards.margin_mib
        if knobs.recipe == "room":
            # Half of what a modest launch would leave, up to a quarter of the whole.
            total = sum(device.total_mib for device in self.cards.devices)
            margin += int(max(0, min(total / 4, (self.cards.budget_mib - modest) / 2)))
            self.reserve_mib += int(max(0, (hardware.ram_free_mib - modest) / 2))
        self.cards = replace(self.cards, margin_mib=chosen(knobs.vram_margin, margin))

    def plan(self) -> Plan:
        shapes = list(self._shapes())
        shape = next((shape for shape in shapes if self._spare_mib(shape) >= 0), shapes[-1])
        memory = self._memory(shape := self._fastest(shape))
        if self.cards.shared:
            uses = {*memory.card, *memory.system}
            memory = Memory({}, {u: memory.card.get(u, 0) + memory.system.get(u, 0) for u in uses})
        checkpoints, cache_mib = self._caches(shape)
        recent = max(0, cache_mib) + checkpoints * self.geometry.state_bytes / MIB
        fits = self._spare_mib(shape) >= 0
        return Plan(
            arguments=self._arguments(shape, checkpoints, cache_mib),
            env=self._env(shape),
            context=shape.context,
            kv_type=shape.kv_type,
            gpu_layers=shape.gpu_layers,
            sees=self.sees,
            projector_on_card=shape.projector_on_card,
            memory=Memory(
                memory.card,
                {**memory.system, MemoryUse.RECENT_CHATS: recent},
                self._card_total(shape),
            ),
            reasons=tuple(self._reasons(shape, shapes[0], fits)),
            fits=fits,
            automatic=self._automatic(shape, checkpoints, cache_mib),
        )

    def _card_total(self, shape: _Shape) -> int:
        own = shape.gpu_layers and not self.cards.shared
        return sum(device.total_mib for device in self.cards.devices) if own else 0

    def _automatic(self, shape: _Shape, checkpoints: int, cache_mib: int) -> dict[str, object]:
        values: dict[str, object] = {
            "flash_attention": self.flash,
            "threads": self.hardware.cpu_cores,
        }
        values |= {
            "micro_batch": min(512, self._batch(shape)),
            "cache_mib": cache_mib,
            "checkpoints": checkpoints,
        }
        if self.cards.devices:
            values |= {"gpu_layers": shape.gpu_layers, "vram_margin": self.cards.margin_mib}
        if self.model.header.draft_head:
            values["draft_tokens"] = self.draft_tokens
        if self.can_look_up:
            values["lookup"] = self._looks_up(shape)
        if self.sees:
            values["image_tokens"] = self._image_tokens(shape)
        return values

    def _batch(self, shape: _Shape) -> int:
        is_small = self.model.header.weights <= SMALL_MODEL_WEIGHTS
        usual = LARGER_PROCESSOR_BATCH if self.sees or is_small else PROCESSOR_BATCH
        return max(self.knobs.micro_batch, 2_048 if shape.gpu_layers else usual)

    def _image_tokens(self, shape: _Shape) -> int:
        quick = shape.projector_on_card and self.route.backend is Backend.CUDA
        return self.knobs.image_tokens or (MOST_IMAGE_TOKENS if quick else IMAGE_TOKENS)

    def _looks_up(self, shape: _Shape) -> bool:
        """Unasked only where that was measured to lose nothing."""
        is_measured = self._has_vector_code() and not (shape.gpu_layers or self.draft_tokens)
        return self.can_look_up and chosen(self.knobs.lookup, is_measured)

    def _has_vector_code(self) -> bool:
        """conda-forge's build leaves it to its BLAS, which does not serve attention or drafts."""
        hardware = self.hardware
        is_generic = evidence.BLAS in self.route.abilities.marks and hardware.os != "macos"
        return not is_generic and (hardware.arch != "x86_64" or "avx2" in hardware.cpu_features)

    def _fastest(self, shape: _Shape) -> _Shape:
        """A processor reads nearly twice as fast with f16. That never costs context."""
        is_left_to_us = self.knobs.recipe == "auto" and not self.knobs.kv_type
        is_left_to_us = is_left_to_us and not self.limits.small_kv
        exact = replace(shape, kv_type="f16")
        if is_left_to_us and shape.kv_type == "q8_0" and not shape.gpu_layers:
            return exact if self._has_vector_code() and self._spare_mib(exact) >= 0 else shape
        return shape

    def _kv_types(self) -> list[str]:
        """Most exact first. q8_0 takes half the memory of f16."""
        known: list[str] = [
            kind for kind in ("q8_0", "q4_0") if kind in self.route.abilities.kv_types
        ]
        if not (known and self.flash and sizes.can_quantise_kv(self.geometry)):
            return ["f16"]
        if self.limits.small_kv:
            return known[-1:]
        by_recipe = {"exact": ["f16"], "long": known[-1:]}.get(self.knobs.recipe, known)
        return [self.knobs.kv_type] if self.knobs.kv_type else by_recipe

    def _contexts(self, on_own_card: bool) -> list[int]:
        ram_gib = round(self.hardware.ram_mib / 1024)
        by_ram = next((size for most, size in CONTEXT_BY_RAM if ram_gib <= most), LARGEST_CONTEXT)
        trained = self.geometry.context or USEFUL_CONTEXT
        sensible = (
            trained if self.knobs.recipe == "long" else LARGEST_CONTEXT if on_own_card else by_ram
        )
        largest = min(self.knobs.context or sensible, trained, self.limits.context or trained)
        # The engine would round up to this, and allocate that.
        largest = -(-largest // 256) * 256
        powers = (1 << bits for bits in range(largest.bit_length(), 0, -1))
        return [largest, *(size for size in powers if SMALLEST_CONTEXT <= size < largest)]

    def _shapes(self) -> Iterator[_Shape]:
        """Every launch worth considering, best first."""
        most_layers = min(self.all_layers, self.limits.gpu_layers or self.all_layers)
        most_layers = min(most_layers, chosen(self.knobs.gpu_layers, most_layers))
        if self.cards.devices and most_layers:
            contexts = self._contexts(on_own_card=not self.cards.shared)
            useful = [size for size in contexts if size >= USEFUL_CONTEXT] or contexts[:1]
            on_card = self.sees and not self.limits.projector_on_processor
            places = dict.fromkeys((on_card and self.knobs.projector_on_card is not False, False))
            # A context that the person asked for is worth more than the projector's place.
            for wanted in (useful[:1], useful) if self.knobs.context else (useful,):
                for projector_on_card, kv_type in itertools.product(places, self.kv_types):
                    yield from (_Shape(n, kv_type, most_layers, projector_on_card) for n in wanted)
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
            MemoryUse.MODEL: self.model.size / MIB,
            MemoryUse.CHAT: sizes.chat_mib(self.geometry, shape.kv_type, shape.context),
        }
        if self.draft_tokens:
            # The head keeps one more layer of K/V, and each drafted token a recurrent state.
            geometry = self.geometry
            whole[MemoryUse.CHAT] *= 1 + 1 / max(1, geometry.attention_layers)
            whole[MemoryUse.CHAT] += self.draft_tokens * geometry.state_bytes / MIB
        if self._looks_up(shape):
            # The state to return to after a wrong guess.
            whole[MemoryUse.CHAT] += self.geometry.state_bytes / MIB
        card = {use: mib * share for use, mib in whole.items() if share}
        system = {use: mib * (1 - share) for use, mib in whole.items() if share < 1}
        if share:
            count = len(self.cards.devices)
            card[MemoryUse.WORKING] = count * sizes.working_mib(
                self.model, shape.context, on_card=True
            )
        if share < 1:
            system[MemoryUse.WORKING] = sizes.working_mib(self.model, shape.context, on_card=False)
        if self.sees:
            place = card if shape.projector_on_card else system
            place[MemoryUse.PICTURES] = sizes.projector_mib(self.model)
        return Memory(card, system)

    def _spare_mib(self, shape: _Shape) -> float:
        """System memory left over; negative if either budget is exceeded."""
        memory = self._memory(shape)
        on_card, in_system = sum(memory.card.values()), sum(memory.system.values())
        if on_card > self.cards.budget_mib:
            return self.cards.budget_mib - on_card
        in_system += on_card if self.cards.shared else 0
        return self.hardware.ram_free_mib - self.reserve_mib - in_system

    def _caches(self, shape: _Shape) -> tuple[int, int]:
        """Checkpoints, without which a hybrid reads a chat again each turn, and MiB for chats."""
        spare = max(0.0, self._spare_mib(shape))
        state_mib = self.geometry.state_bytes / MIB
        checkpoints = MOST_CHECKPOINTS
        if state_mib:
            checkpoints = int(min(MOST_CHECKPOINTS, 0.4 * spare / state_mib))
        cache_mib = int(min(MOST_CACHE_MIB, (spare - checkpoints * state_mib) / 2))
        full_chat = sizes.chat_mib(self.geometry, shape.kv_type, shape.context)
        cache_mib = min(cache_mib, max(LEAST_CACHE_MIB, int(CACHED_CHATS * full_chat)))
        cache_mib = cache_mib if cache_mib >= USEFUL_CACHE_MIB else 0
        if self.knobs.ram_budget is False:
            checkpoints, cache_mib = MOST_CHECKPOINTS, MOST_CACHE_MIB
        if self.limits.saves_states:
            checkpoints = min(checkpoints, CHECKPOINTS_WHEN_SAVING)
        return chosen(self.knobs.checkpoints, checkpoints), chosen(self.knobs.cache_mib, cache_mib)

    def _arguments(self, shape: _Shape, checkpoints: int, cache_mib: int) -> tuple[str, ...]:
        abilities = self.route.abilities
        line = Arguments(abilities)
        line.add_model(self.model)
        line.add("-c", shape.context)
        line.add("-np", 1)
        line.add("-t", self.knobs.threads or self.hardware.cpu_cores)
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
        line.add("-b", self._batch(shape))
        if self.knobs.micro_batch:
            line.add("-ub", self.knobs.micro_batch)
        drafters = ["ngram-simple"] * self._looks_up(shape) + ["draft-mtp"] * bool(
            self.draft_tokens
        )
        if drafters:
            line.add("--spec-type", ",".join(drafters))
        if self.draft_tokens:
            line.add("--spec-draft-n-min", 0)
            line.add("--spec-draft-n-max", self.draft_tokens)
            line.add("--spec-draft-p-min", self.advised[1])
        if self._looks_up(shape):
            match = HYBRID_LOOKUP_MATCH if self.geometry.state_bytes else LOOKUP_MATCH
            line.add("--spec-ngram-simple-size-n", match)
            line.add("--spec-ngram-simple-size-m", LOOKUP_TOKENS)
        line.add("--cache-ram", cache_mib)
        line.add("--ctx-checkpoints", checkpoints)
        if self.sees and self.model.projector and not self.limits.projector_later:
            line.add("--mmproj", self.model.projector.path)
            if not shape.projector_on_card and not self._reads_pictures_with_blas(shape):
                line.add("--no-mmproj-offload")
            line.add("--image-max-tokens", self._image_tokens(shape))
        if self.limits.no_repack:
            line.add("--no-repack")
        return line.done()

    def _reads_pictures_with_blas(self, shape: _Shape) -> bool:
        """On conda-forge's build that takes 4 s instead of 30. Builds with `--mmproj-device`
        check the variable, and do not start if they dislike it.
        """
        abilities = self.route.abilities
        unchecked = "--mmproj-device" not in abilities.flags
        return unchecked and evidence.BLAS in abilities.marks and not shape.gpu_layers

    def _env(self, shape: _Shape) -> dict[str, str]:
        env = {}
        if self.sees and self._reads_pictures_with_blas(shape):
            env["MTMD_BACKEND_DEVICE"] = "BLAS"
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
        elif card and self.knobs.gpu_layers is None:
            yield _("{card} has too little room free, so the processor runs the model.").format(
                card=card
            )
        else:
            yield _("The processor runs the model.")
        if shape.context == self.geometry.context:
            room = _("A chat holds about {pages} pages, all that this model was trained for.")
        elif shape.context < best.context:
            room = _("A chat holds about {pages} pages, as much as there is room for.")
        else:
            room = _("A chat holds about {pages} pages.")
        yield room.format(pages=pages(shape.context))
        if shape.kv_type == "q4_0":
            yield _("The model keeps track of a chat a little less exactly, to save room.")
        if self.sees and shape.gpu_layers and not shape.projector_on_card:
            yield _("The processor reads pictures, to leave room on the graphics card.")
        if self.draft_tokens:
            yield _("It guesses a few words ahead, which makes it faster.")
        if not fits:
            yield _("Too little RAM is free, so it may be very slow. Close other programs.")
