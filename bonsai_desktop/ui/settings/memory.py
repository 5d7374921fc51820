"""Settings, Performance: a recipe, a slider, and a picture of what they come to."""

import asyncio
import os
from collections.abc import Awaitable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent

from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import label_of, overruled, read_knobs
from bonsai_desktop.engine.planning.plan import command_line, shown_launch
from bonsai_desktop.engine.planning.planner import uses_tiers
from bonsai_desktop.engine.planning.tiered_line import recipes
from bonsai_desktop.engine.setup.head_shrinker import plan_with_smaller_head
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import pages
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Slider
from bonsai_desktop.ui.common.dialogs import show_text
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.reflow import TwoEnds
from bonsai_desktop.ui.common.scroll_page import Fold, ScrollPage, card
from bonsai_desktop.ui.common.widgets import Button, Label, column, frame, row
from bonsai_desktop.ui.settings.knobs_form import KnobsForm
from bonsai_desktop.ui.settings.measuring import Measuring
from bonsai_desktop.ui.settings.memory_map import MemoryMap
from bonsai_desktop.ui.settings.resume import ResumeCard
from bonsai_desktop.ui.settings.smaller_head import SmallerHeadCard
from bonsai_desktop.ui.settings.tiles import Tiles


class MemoryPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Performance"))
        self.attempt: Attempt | None = None
        self.panel: dict[str, str] = {}
        self._context, self._engine = context, context.services.engine
        self._model: Model | None = None
        self._planning: asyncio.Task[None] | None = None
        self._working = False
        self._steps: list[int] = []
        options = {
            "auto": (_("Automatic"), _("The best balance for this computer")),
            "exact": (_("Most exact"), _("Keeps every detail, but chats fill up sooner")),
            "long": (_("Very long chats"), _("Holds more pages, and slows down less")),
            "room": (_("Leave room"), _("For games and other programs")),
        }
        self._recipes = Tiles(
            options, lambda recipe: self._change("recipe", "" if recipe == "auto" else recipe)
        )
        self.slider = Slider()
        self.slider.setPageStep(1)
        self.slider.setAccessibleName(_("How much a chat can hold"))
        self.slider.valueChanged.connect(
            lambda step: self._change("context", str(self._steps[step]))
        )
        self._holds, self._fixed = Label(), Label(kind="problem", wrap=True)
        self._holds.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.map, self.form, self._measuring = (
            MemoryMap(),
            KnobsForm(self._change),
            Measuring(context),
        )
        # Beside the buttons, where the person is looking when it appears.
        self.outcome = Notice()
        self._apply = Button(
            _("Apply"), lambda: context.start(self._work(self._apply_panel())), "accent"
        )
        self._measure = Button(_("Measure this computer"), self._start_measuring)
        holds = card(
            row(Label(_("How much a chat can hold"), "strong", wrap=True), self._holds), self.slider
        )
        advanced = Fold(
            _("Advanced"),
            self.form,
            row(Button(_("Show engine command"), self._show_command), None),
        )
        # The stored knobs that the panel began with.
        self._based_on: dict[str, str] = {}
        self.smaller_head = SmallerHeadCard(context)
        context.listen(context.services.head_shrinker.changed, self._follow_shrinking)
        parts = (self._measuring, self._recipes, holds, self.map, self.smaller_head)
        self._controls = frame("", column(*parts, self._fixed, advanced, spacing=12))
        self.add(self._controls, ResumeCard(context))
        buttons = TwoEnds(self._measure, Button(_("Reset"), self._reset), self._apply)
        self._buttons = self.set_footer(self.outcome, buttons)

    def showEvent(self, event: QShowEvent) -> None:
        model, before = self._context.model(), self._model
        self._model = model
        local = bool(model and not model.server and not model.problem)
        self._controls.setVisible(local)
        self._buttons.setVisible(local)
        if local:
            # Changes that are not applied yet survive a look at another page.
            if model != before or self._stored() != self._based_on:
                self.panel = self._based_on = self._stored()
            self.outcome.hide()
            self._replan()
        else:
            self.subtitle.show_text(
                _("These settings belong to a model on this computer. Choose one first.")
            )

    def warn(self, problem: BonsaiError) -> None:
        self.outcome.warn(problem)

    def _follow_shrinking(self) -> None:
        before, model = self._model, self._context.model()
        if before and model and model.path == before.path and model != before:
            self._model = model
            self._replan()

    def _stored(self) -> dict[str, str]:
        knobs = self._context.services.settings.values.knobs
        return dict(knobs.get(self._model.name, {})) if self._model else {}

    def _change(self, knob: str, text: str) -> None:
        self.panel = {k: value for k, value in (self.panel | {knob: text}).items() if value.strip()}
        self.outcome.hide()
        self._replan()

    def _reset(self) -> None:
        self.panel = {}
        self._change("recipe", "")

    def _replan(self) -> None:
        if self._planning:
            self._planning.cancel()
        self._apply.setEnabled(False)
        self._planning = self._context.tasks.start(self._plan())

    async def _plan(self) -> None:
        model, engine = self._model, self._engine
        assert model
        hardware = await engine.hardware_unloaded()
        self.subtitle.show_text(f"{model.title} · {hardware.summary()}")
        self._recipes.mark(self.panel.get("recipe", "auto"))
        fixed = overruled(os.environ)
        won = ", ".join(f"{variable} ({label_of(knob)})" for knob, variable in fixed.items())
        self._fixed.show_text(
            _("Set outside Bonsai, which wins: {variables}.").format(variables=won) * bool(won)
        )
        self.slider.setEnabled("context" not in fixed)
        try:
            knobs = read_knobs(self.panel, os.environ)
            backends = [
                *dict.fromkeys(route.backend for route in await engine.routes(model, knobs))
            ]
            self.attempt = attempt = await engine.preview(model, knobs)
        except BonsaiError as problem:
            self.outcome.warn(problem, closable=False)
            self.form.show_knobs(self.panel, self.attempt, [])
            self.map.setVisible(bool(self.attempt))
            return
        self.map.show_plan(attempt.plan, hardware)
        self.map.show()
        self.smaller_head.offer(attempt, plan_with_smaller_head(attempt, hardware, knobs))
        self.form.show_knobs(self.panel, attempt, backends)
        self._show_context(attempt, knobs.context)
        self._apply.setEnabled(not self._working and self.panel != self._stored())

    def _show_context(self, attempt: Attempt, wanted: int) -> None:
        context, trained = attempt.plan.context, attempt.model.header.geometry.context
        steps = [1 << bits for bits in range(11, 25) if 1 << bits < trained]
        if uses_tiers(attempt.model, attempt.route) and not attempt.plan.reduced:
            steps = [*range(recipes()["window_step"], trained, recipes()["window_step"])]
        self._steps = sorted({*steps, trained or context})
        self.slider.blockSignals(True)
        self.slider.setRange(0, len(self._steps) - 1)
        self.slider.setValue(
            min(range(len(self._steps)), key=lambda n: abs(self._steps[n] - (wanted or context)))
        )
        self.slider.blockSignals(False)
        holds = _("About {pages} pages · {tokens:,} tokens")
        self._holds.setText(holds.format(pages=pages(context), tokens=context))

    async def _work(self, work: Awaitable[None]) -> None:
        self._working = True
        self._apply.setEnabled(False)
        self._measure.setEnabled(False)
        try:
            await work
        finally:
            self._working = False
            self._measure.setEnabled(True)
            self._replan()

    async def _apply_panel(self) -> None:
        assert self._model
        self.outcome.tell(_("Starting the model with these settings…"), closable=False)
        try:
            await self._engine.apply(self._model, self.panel)
        except BonsaiError as problem:
            advice = _("Bonsai went back to the settings that worked.")
            self.outcome.warn(BonsaiError(problem.what, advice, details=problem.details))
        else:
            self.outcome.tell(_("Applied."))

    def _start_measuring(self) -> None:
        assert self._model

        async def measure(model: Model) -> None:
            await self._measuring.run(model)
            self.panel = self._stored()

        self.outcome.hide()
        self.verticalScrollBar().setValue(0)
        self._context.start(self._work(measure(self._model)))

    def _show_command(self) -> None:
        if attempt := self.attempt:
            launch = shown_launch(attempt.route.build.program, attempt.plan)
            show_text(self, _("Engine command"), command_line(*launch))
