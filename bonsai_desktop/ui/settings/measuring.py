"""Measure this computer: the launches as they are tried, as bars."""

import asyncio
import math

from PySide6.QtWidgets import QFrame, QProgressBar

from bonsai_desktop.engine.setup import tuner
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.widgets import Button, Label, clear, column, fill, row
from bonsai_desktop.ui.settings.bars import Bar


class Measuring(QFrame):
    """The card that shows the measuring of this computer."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.results: list[tuner.Result] = []
        self._services = context.services
        self._title = Label(kind="strong", wrap=True)
        self._progress = QProgressBar(textVisible=False)
        self._progress.setAccessibleName(_("Measuring"))
        self._cancel = Button(_("Cancel"), lambda: self._task and self._task.cancel())
        self._task: asyncio.Task[object] | None = None
        self._plot = column(spacing=4)
        self._progress.setFixedWidth(80)
        heading = row(self._title, self._progress, self._cancel)
        heading.setStretch(0, 1)
        self.setProperty("kind", "card")
        self.setLayout(column(heading, self._plot, margins=(16, 14, 16, 14)))
        self.hide()

    async def run(self, model: Model) -> None:
        engine, self._task = self._services.engine, asyncio.current_task()
        panel = self._services.settings.values.knobs.get(model.name, {})
        changes = await tuner.changes_to_try(engine, model, backends_only=False)
        self.results = []
        self._progress.setRange(0, len(changes))
        self._show(_("Measuring: each bar is one real start of the model."), running=True)
        try:
            best = await tuner.measure(engine, model, panel, changes, self._add)
            if best.change:
                await engine.apply(model, panel | best.change)
        except BaseException:
            self.hide()
            raise
        kept = _("Kept: {launch}.").format(launch=best.label)
        self._show(
            kept if best.change else _("Nothing was clearly faster, so nothing changed."),
            running=False,
        )

    def _add(self, result: tuner.Result) -> None:
        self.results.append(result)
        self._show(self._title.text(), running=True)

    def _show(self, title: str, *, running: bool) -> None:
        self._title.setText(title)
        self._progress.setValue(len(self.results))
        self._progress.setVisible(running)
        self._cancel.setVisible(running)
        clear(self._plot)
        fastest = min((result.seconds for result in self.results), default=0)
        for result in self.results:
            words = _("{launch}: did not start").format(launch=result.label)
            if speed := result.speed:
                words = _(
                    "{launch}: writes {writes:.0f} and reads {reads:.0f} tokens a second"
                ).format(launch=result.label, writes=speed.writes, reads=speed.reads)
            share = fastest / result.seconds if math.isfinite(result.seconds) else 0
            bar = Bar()
            bar.setFixedHeight(12)
            bar.show_parts([("", share, "accent" if share == 1 else "quiet")], 1, words)
            fill(self._plot, Label(words, "quiet", wrap=True), bar)
        self.show()
