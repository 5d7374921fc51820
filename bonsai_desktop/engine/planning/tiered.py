"""The patched engine's recipes: a chat's start on the card, and the rest in system memory."""

import json
from collections.abc import Iterator
from dataclasses import replace

from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.builds.build import Device
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.bundles import bundle_of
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
from bonsai_desktop.engine.planning.tiered_line import Line, Setup, fixed_mib, recipes, vram_line
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import MIB, memory_text, pages

_SEPARATE_DRAFTER = {"-md", "--model-draft", "--spec-draft-model"}
_LEAST_CHECKPOINTS = 4
_ROOMY_LINE = 32_768


class TieredPlanner:
    def __init__(
        self,
        model: Model,
        hardware: Hardware,
        route: Route,
        card: Device,
        limits: Limits,
        knobs: Knobs,
    ) -> None:
        self.model, self.hardware, self.card = model, hardware, card
        self.limits, self.knobs, self.abilities = limits, knobs, route.abilities
        self.bundle = bundle_of(route)
        self.small = card.total_mib <= recipes()["small_card"]
        self.sees = model.sees and not limits.no_projector
        self.projector_on_card = bool(
            self.sees and knobs.projector_on_card and not limits.projector_on_processor
        )
        self.tier = knobs.tier is not False

    def plan(self) -> Plan | None:
        """None if not even the smallest recipe fits."""
        wanted = self._wanted()
        for setup in self._from_best_to_smallest(wanted):
            line = self._line(setup)
            whole = line.cells >= setup.context
            enough = whole or (self.tier and self._is_useful(line))
            if enough and self._spare_mib(setup, line) >= self._checkpoints_mib(_LEAST_CHECKPOINTS):
                setup = self._leaving_room(setup)
                return self._plan(
                    setup,
                    self._line(setup),
                    reduced=setup.context < wanted.context
                    or setup.draft_tokens < wanted.draft_tokens,
                )
        return None

    def _has(self, *needs: str) -> bool:
        return all(need in self.abilities.flags or need in self.abilities.marks for need in needs)

    def _wanted(self) -> Setup:
        can_draft = self.model.header.draft_head and self._has(evidence.DRAFT_HEAD)
        return self._setup(chosen(self.knobs.draft_tokens, 1 if self.small else 2) * can_draft)

    def _setup(self, draft_tokens: int) -> Setup:
        knobs, small, drafting = self.knobs, self.small, bool(draft_tokens)
        staging = small and drafting and self.tier and self._has("GGML_CUDA_KV_TIER_STAGING_FRAC")
        packed = self._has("--kq-mask-packed") and chosen(knobs.packed_mask, staging or not small)
        late = self.bundle.timed_sparse and self._has(evidence.LATE_RESERVE)
        timed = small and late and knobs.sparse is None and self._has(evidence.TIMED_SPARSE)
        usually = knobs.recipe != "exact" if timed else small and knobs.recipe == "long"
        sparse = chosen(knobs.sparse, usually)
        sparse = sparse and self.tier and self._has("GGML_CUDA_FA_SPARSE_MIN_HOST")
        # A draft model of its own trips an assertion in the shared pool.
        pool = (
            drafting
            and self._has("--checkpoint-every-nt")
            and not _SEPARATE_DRAFTER & {*knobs.extra}
        )
        kv_type, eyes = self._kv_type(), self.model.projector
        replay = chosen(knobs.replay, small and self.hardware.os in self.bundle.replay_systems)
        setup = Setup(
            small_card=small,
            model_bytes=self.model.size,
            has_head=self.model.header.draft_head,
            context=self._context(long=staging and packed),
            kv_type=kv_type,
            cell=sizes.kv_bytes_per_token(self.model.header.geometry, kv_type),
            micro_batch=knobs.micro_batch or (1_024 if small and not drafting else 512),
            draft_tokens=draft_tokens,
            packed=packed,
            pool=pool and knobs.shared_pool is not False,
            staging=staging,
            sparse_cell=(514 if self._has("bounds int8") else 1_024) * sparse,
            projector_mib=round(eyes.size / MIB) if eyes and self.projector_on_card else 0,
            margin_mib=chosen(knobs.vram_margin, self._margin(drafting)),
            replay=replay and drafting and self._has(evidence.REPLAY),
            late_reserve=sparse and late,
            timed_sparse=sparse and timed,
        )
        if setup.timed_sparse and not self._is_useful(vram_line(setup, self.card.free_mib)):
            # What sparse reads would take from so short a line is better left in it.
            return replace(setup, sparse_cell=0, late_reserve=False, timed_sparse=False)
        return setup

    def _is_useful(self, line: Line) -> bool:
        return bool(line.cells - line.reserved >= recipes()["least_line"])

    def _kv_type(self) -> str:
        usual = self.bundle.kv_type(self.card.total_mib, self.knobs.recipe)
        if usual == "q3_0" and usual not in self.abilities.kv_types:
            usual = "q4_0"
        kv_type = self.knobs.kv_type or usual
        return "q4_0" if self.limits.small_kv and kv_type != "q3_0" else kv_type

    def _context(self, *, long: bool) -> int:
        recipe = recipes()
        usual = recipe["window" if self.tier else "untiered_window"]
        if self.small:
            long = long and round(self.hardware.ram_mib / 1024) >= recipe["long_window_ram_gib"]
            usual = recipe["window" if long else "short_window"]
        # Older engines silently corrupt a tiered window that is no multiple of this.
        step = recipe["window_step"]
        context = -(-(self.knobs.context or usual) // step) * step
        return int(min(context, recipe["window"], (self.limits.context or context) // step * step))

    def _margin(self, drafting: bool) -> int:
        if self.small:
            return int(recipes()["small"]["margin_drafting" if drafting else "margin"])
        display = any(gpu.display for gpu in self.hardware.gpus if gpu.name == self.card.name)
        known = any(gpu.name == self.card.name for gpu in self.hardware.gpus)
        return int(
            recipes()["large"]["margin_display" if display or not known else "margin_headless"]
        )

    def _from_best_to_smallest(self, wanted: Setup) -> Iterator[Setup]:
        plain = replace(self._setup(0), micro_batch=self.knobs.micro_batch or 512)
        for setup in (wanted, plain):
            most = min(setup.context, wanted.context)
            yield from (
                replace(setup, context=n) for n in range(most, 0, -recipes()["window_step"])
            )

    def _leaving_room(self, setup: Setup) -> Setup:
        """Up to a quarter of the card more, as far as that leaves a useful line."""
        if self.knobs.recipe == "room" and self.knobs.vram_margin is None and self.tier:
            for more in range(self.card.total_mib // 4, 0, -64):
                roomy = replace(setup, margin_mib=setup.margin_mib + more)
                line = self._line(roomy)
                spare = self._spare_mib(roomy, line) - self._checkpoints_mib(_LEAST_CHECKPOINTS)
                if line.cells >= _ROOMY_LINE and spare >= 0:
                    return roomy
        return setup

    def _line(self, setup: Setup) -> Line:
        line = vram_line(setup, self.card.free_mib)
        if pinned := self.knobs.vram_line * self.tier:
            staged = setup.staging and setup.context - pinned > recipes()["staged_cells"]
            # Only what lies above the line that sparse reads leave has to make way for them.
            above = min(line.reserved, pinned - (line.cells - line.reserved))
            line = Line(pinned, staged, max(0, min(above, pinned - recipes()["least_line"])))
        return line if line.cells < setup.context else Line(setup.context, line.partial)

    def _in_system(self, setup: Setup, line: Line) -> dict[MemoryUse, float]:
        system = {MemoryUse.CHAT: (setup.context - line.cells + line.reserved) * setup.cell / MIB}
        if self.sees and not self.projector_on_card:
            system[MemoryUse.PICTURES] = sizes.projector_mib(self.model)
        return system

    def _spare_mib(self, setup: Setup, line: Line) -> float:
        used = sum(self._in_system(setup, line).values())
        return self.hardware.ram_free_mib - sizes.SYSTEM_RESERVE_MIB - used

    def _checkpoints_mib(self, count: int) -> int:
        return int(count * recipes()["checkpoint_mib"])

    def _caches(self, setup: Setup, line: Line) -> tuple[int, int]:
        """Checkpoints, and MiB for recent chats."""
        hardware, spare, each = (
            self.hardware,
            self._spare_mib(setup, line),
            self._checkpoints_mib(1),
        )
        ram_gib = round(hardware.ram_mib / 1024)
        checkpoints, cache = 32, 8_192 if ram_gib >= 48 or self.knobs.ram_budget is False else 4_096
        tight = ram_gib < 24 or self._checkpoints_mib(checkpoints) + cache > spare
        if tight and self.knobs.ram_budget is not False:
            budget = hardware.ram_free_mib + hardware.swap_free_mib - 2_048
            budget -= round(self._in_system(setup, line)[MemoryUse.CHAT])
            if hardware.os == "windows":
                # Windows charges the card's memory to the process as well.
                budget -= max(0, self.card.free_mib - setup.margin_mib)
            budget = min(budget, int(spare))
            checkpoints = max(_LEAST_CHECKPOINTS, min(32, int(0.4 * max(0, budget) / each)))
            cache = round(min(8_192, (budget - each * checkpoints) / 2))
            cache = cache if cache >= 1_536 else 0
        if self.limits.saves_states:
            checkpoints = min(checkpoints, CHECKPOINTS_WHEN_SAVING)
        return chosen(self.knobs.checkpoints, checkpoints), chosen(self.knobs.cache_mib, cache)

    def _plan(self, setup: Setup, line: Line, *, reduced: bool) -> Plan:
        tiered = line.cells < setup.context
        checkpoints, cache = self._caches(setup, line)
        # A late reserve lies within the line.
        fixed = fixed_mib(replace(setup, sparse_cell=0) if setup.late_reserve else setup)
        weights = min(self.model.size / MIB, fixed - setup.projector_mib)
        staged = recipes()["staged_cells"] if line.partial else setup.context - line.cells
        card = {
            MemoryUse.MODEL: weights,
            MemoryUse.CHAT: line.cells * setup.cell / MIB,
            MemoryUse.PICTURES: setup.projector_mib,
            MemoryUse.WORKING: fixed
            - setup.projector_mib
            - weights
            + staged * setup.cell / 16 / MIB,
        }
        recent = {MemoryUse.RECENT_CHATS: max(0, cache) + self._checkpoints_mib(checkpoints)}
        return Plan(
            arguments=self._arguments(setup, line, checkpoints, cache),
            env=self._env(setup, line),
            context=setup.context,
            kv_type=setup.kv_type,
            gpu_layers=self.model.header.geometry.layers + 1,
            sees=self.sees,
            projector_on_card=self.projector_on_card,
            memory=Memory(card, self._in_system(setup, line) | recent, self.card.total_mib),
            reasons=tuple(self._reasons(setup, line)),
            fits=not self._overfills(setup, line),
            vram_line=line.cells if tiered else None,
            reduced=reduced,
            automatic={
                "micro_batch": setup.micro_batch,
                "draft_tokens": setup.draft_tokens,
                "lookup": self._looks_up(setup),
                "tier": self.tier,
                "vram_line": line.cells,
                "vram_margin": setup.margin_mib,
                "sparse": bool(setup.sparse_cell),
                "shared_pool": setup.pool,
                "packed_mask": setup.packed,
                "ram_budget": True,
                "cache_mib": cache,
                "checkpoints": checkpoints,
            }
            | ({"replay": setup.replay} if self._has(evidence.REPLAY) else {}),
            saves_draft_state=self.bundle.saves_draft_state or not setup.draft_tokens,
        )

    def _overfills(self, setup: Setup, line: Line) -> bool:
        """Only a line that the person fixed can."""
        return line.cells > vram_line(replace(setup, margin_mib=0), self.card.free_mib).cells

    def _looks_up(self, setup: Setup) -> bool:
        return (
            bool(setup.draft_tokens)
            and self.knobs.lookup is not False
            and self._has("--spec-lookup-n-max")
        )

    def _arguments(self, setup: Setup, line: Line, checkpoints: int, cache: int) -> tuple[str, ...]:
        """The launcher's --reasoning-budget, -n and token floor are left out: they would overrule
        the limits that come with each request.
        """
        words, effort = Arguments(self.abilities), self.knobs.effort
        words.add_model(self.model)
        words.add_all(
            {"-ngl": 99, "--device": self.card.id, "-fa": "on", "-c": setup.context, "-np": 1}
            | {"-b": max(2_048, setup.micro_batch), "-ub": setup.micro_batch}
            | {
                "-ctk": setup.kv_type,
                "-ctv": setup.kv_type,
                "--fit": "off",
                "--prio": 2,
                "--poll": 100,
            }
            | {"--temp": 1.0, "--top-p": 0.95, "--top-k": 20}
            | {"--reasoning-budget-message": "Now produce the complete answer."}
            | {"--reasoning-effort-allow": effort, "--reasoning-effort-fallback": effort}
            | {"--chat-template-kwargs": json.dumps({"reasoning_effort": effort})}
        )
        for flag in ("--backend-sampling", "--jinja", "--metrics"):
            words.add(flag)
        if (checkpoints, cache) != (32, 8_192):
            words.add_all({"--cache-ram": cache, "--ctx-checkpoints": checkpoints})
        if tiered := line.cells < setup.context:
            words.add("--kv-vram-cells", line.cells)
        if setup.draft_tokens:
            words.add(
                "--spec-type", "ngram-mod,draft-mtp" if self._looks_up(setup) else "draft-mtp"
            )
            words.add_all({"--spec-draft-n-max": setup.draft_tokens, "-ctkd": setup.kv_type})
            words.add_all(
                {"-ctvd": setup.kv_type, "--spec-draft-window": recipes()["draft_window"]}
            )
            if self._looks_up(setup):
                words.add("--spec-lookup-n-max", 32)
            if tiered:
                words.add("--spec-draft-n-max-tail", setup.tail_draft_tokens)
        if self.sees and self.model.projector and not self.limits.projector_later:
            words.add("--mmproj", self.model.projector.path)
            if not self.projector_on_card:
                words.add("--no-mmproj-offload")
            if self.knobs.image_tokens:
                words.add("--image-max-tokens", self.knobs.image_tokens)
        if self.knobs.threads:
            words.add("-t", self.knobs.threads)
        if self.limits.no_repack:
            words.add("--no-repack")
        return words.done()

    def _env(self, setup: Setup, line: Line) -> dict[str, str]:
        env = {}
        if self._has("--checkpoint-every-nt"):
            env["LLAMA_ARG_CHECKPOINT_EVERY_NT"] = "8192"
        if setup.draft_tokens:
            env |= {"GGML_CUDA_BATCH_INVARIANT": "1", "LLAMA_MTP_DRAFT_UBATCH": "256"}
        if setup.replay:
            env[evidence.REPLAY] = "1"
        if setup.pool:
            env["GGML_CUDA_SHARED_POOL"] = "1"
        if setup.packed:
            env["LLAMA_ARG_KQ_MASK_PACKED"] = "1"
        if self.small:
            env["GGML_CUDA_FA_PREFILL_F16"] = "32768" if setup.draft_tokens else "65536"
        if self.small and self._has("GGML_CUDA_FA_CHUNK"):
            env["GGML_CUDA_FA_CHUNK"] = "32768"
        if line.partial:
            env["GGML_CUDA_KV_TIER_STAGING_FRAC"] = (
                f"{recipes()['staged_cells'] / setup.context:.6f}"
            )
        if setup.sparse_cell:
            env |= {
                "GGML_CUDA_FA_SPARSE": "12288,64,1024",
                # With q3_0, an eighth lost a fact 245,000 tokens in.
                "GGML_CUDA_FA_SPARSE_FRAC": "0.25" if setup.kv_type == "q3_0" else "0.125",
                "GGML_CUDA_FA_SPARSE_FAST": "1",
                "GGML_CUDA_FA_SPARSE_MIN_HOST": "16384" if setup.timed_sparse else "32768",
                "GGML_CUDA_KV_TIER_STAGE_MIN_Q": "9",
            }
        if setup.timed_sparse:
            env[evidence.TIMED_SPARSE] = "1"
        if line.reserved:
            env[evidence.LATE_RESERVE] = f"{line.reserved / setup.context:.6f}"
        return env

    def _long_is_automatic(self, setup: Setup) -> bool:
        types = {self.bundle.kv_type(self.card.total_mib, recipe) for recipe in ("auto", "long")}
        return len(types) == 1 and (setup.timed_sparse or not self.small)

    def _reasons(self, setup: Setup, line: Line) -> Iterator[str]:
        if self._overfills(setup, line):
            yield _("The VRAM line that you set needs more than the card has free. Lower it.")
        if self.knobs.context not in (0, setup.context):
            yield _("The context that you set was changed to one that this engine can run here.")
        if pages(line.cells) < pages(setup.context):
            yield _(
                "Full speed for the first {pages} pages of a chat. After that it keeps everything "
                "and answers more slowly."
            ).format(pages=pages(line.cells))
        else:
            yield _("A chat stays at full speed to its end, or very nearly.")
        yield _("A chat holds about {pages} pages.").format(pages=pages(setup.context))
        if setup.kv_type in ("q3_0", "q4_0"):
            yield _("Chats are remembered a little less exactly, to save memory.")
        if setup.draft_tokens:
            yield _("It guesses a few words ahead, which makes it faster.")
        if self.knobs.recipe == "long" and self._long_is_automatic(setup):
            yield _("On this card, Automatic is already made for very long chats.")
        if setup.timed_sparse:
            if line.cells < setup.context:
                yield _("Far into a chat it may look at only part of it, if that proves faster.")
        elif setup.sparse_cell:
            yield _("Far into a chat it looks at only part of the oldest pages, to stay fast.")
        if self.sees and not self.projector_on_card:
            yield _("The processor reads pictures, to save graphics memory.")
        if not self.knobs.vram_line:
            yield _("{memory} of the card is left for other programs.").format(
                memory=memory_text(setup.margin_mib)
            )
        if self.small and setup.pool and not self._has("GGML_CUDA_SHARED_POOL"):
            yield _("This engine is older than the recipe, which may not fit.")
