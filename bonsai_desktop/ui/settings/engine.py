"""Settings, Engine: what runs and why, and the builds that are installed."""

import asyncio
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QFrame

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.builds.build import Origin
from bonsai_desktop.engine.builds.choice import why
from bonsai_desktop.engine.report import bug_report
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import choose_folder
from bonsai_desktop.ui.common.download_view import JobView
from bonsai_desktop.ui.common.scroll_page import Fold, ScrollPage, card, described, section
from bonsai_desktop.ui.common.widgets import Button, Choice, Label, clear, column, row
from bonsai_desktop.ui.settings.engine_builds import BuildCards
from bonsai_desktop.ui.settings.engine_log import EngineLog

IDLE_MINUTES = (5, 15, 30, 60, 240)


class EnginePage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Engine"))
        self._context = context
        self._engine, self._settings = context.services.engine, context.services.settings
        self._listing: asyncio.Task[None] | None = None
        self._state = Label(kind="strong", wrap=True)
        self._reasons = Label(wrap=True)
        self._faster = Button(_("Try the faster way again"), lambda: self._restart(fastest=True))
        self._again = Button(_("Restart"), self._restart)
        self._builds = column(spacing=8)
        self._copy = Button(_("Copy details for a bug report"), kind="quiet")
        self._copy.clicked.connect(lambda: context.start(self._copy_report()))
        buttons = row(self._again, self._faster, None, self._copy)
        self.add(card(self._state, self._reasons, buttons), self._idle_card())
        self.content.addLayout(self._builds)
        self.add(self._advanced_card())
        context.listen(self._engine.changed, self._refresh)
        context.listen(self._engine.builds_changed, self._refresh)
        context.listen(context.services.jobs.changed, self._refresh)
        context.listen(context.services.jobs.progressed, lambda job: self._show_progress())

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _idle_card(self) -> QFrame:
        title, current = _("Unload the model when idle"), self._settings.values.idle_minutes
        options: list[tuple[str, object]] = [
            (ngettext("After {count} minute", "After {count} minutes", n).format(count=n), n)
            for n in sorted({*IDLE_MINUTES, current})
            if n > 0
        ]
        choice = Choice(title)
        choice.offer([*options, (_("Never"), 0)], max(0, current))
        choice.activated.connect(lambda: self._set_idle(choice.currentData()))
        return card(described(title, _("The model loads again as soon as you type."), choice))

    def _advanced_card(self) -> QFrame:
        trust = QCheckBox(_("Trust my own engines with Bonsai 2"))
        trust.setChecked(self._settings.values.trust_own_engines)
        trust.toggled.connect(self._set_trust)
        warning = _(
            "Bonsai 2 weights are rotated. An engine that ignores this loads them and writes "
            "nonsense, so Bonsai refuses engines that show no sign of handling it."
        )
        return Fold(
            _("Advanced"),
            row(Button(_("Add my own engine…"), self._choose_folder), None),
            trust,
            Label(warning, "quiet", wrap=True),
            section(_("Log")),
            EngineLog(self._engine),
        )

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        status, running = self._engine.status, self._engine.running
        self._state.setText(status.text)
        reasons = [str(status.problem)] if status.problem else []
        if running:
            attempt = running.attempt
            what = _("{engine}, running {model}.")
            reasons.append(what.format(model=attempt.model.title, engine=attempt.route.build.title))
            reasons.append(running.stepped_down or why(attempt.route, self._settings.values.engine))
            reasons += attempt.plan.reasons
        self._reasons.show_text("\n".join(reasons))
        self._again.set_label(
            _("Restart") if running else pgettext("button: start the engine", "Start")
        )
        self._faster.setVisible(bool(running and running.stepped_down))
        if self._listing:
            self._listing.cancel()
        self._listing = self._context.tasks.start(self._list_builds())

    async def _list_builds(self) -> None:
        engine, jobs = self._engine, self._context.services.jobs
        hardware = await self._engine.hardware()
        self.subtitle.show_text(hardware.summary())
        try:
            installed = await engine.installed_builds()
        except BonsaiError:
            # The state above says what is wrong with LLAMA_SERVER_BIN.
            return
        cards, have = BuildCards(self._context, self, installed), {p.build.id for p in installed}
        widgets: list[QFrame] = [section(_("Installed"))] if installed else []
        widgets += map(cards.installed, installed)
        if any(probed.build.origin is Origin.VARIABLE for probed in installed):
            note = _("While LLAMA_SERVER_BIN is set, Bonsai uses no other engine.")
            widgets.append(Label(note, "quiet", wrap=True))
        elif offered := [build for build in published.offered(hardware) if build.id not in have]:
            widgets.append(section(_("Available for this computer")))
            for build in offered:
                job = engine.download_of(build)
                replaced = engine.was_replaced(build) and (not job or job.problem)
                widgets.append(
                    JobView(jobs, job) if job and not replaced else cards.available(build)
                )
        clear(self._builds)
        for widget in widgets:
            self._builds.addWidget(widget)

    def _show_progress(self) -> None:
        for view in self.findChildren(JobView):
            view.refresh()

    def _restart(self, *, fastest: bool = False) -> None:
        if model := self._context.model():
            self._context.start(self._engine.restart(model, fastest=fastest))

    def _set_idle(self, minutes: int) -> None:
        self._context.change_settings(idle_minutes=minutes)
        self._engine.arm_idle_timer()

    def _set_trust(self, trusted: bool) -> None:
        self._context.change_settings(trust_own_engines=trusted)
        self._restart()

    def _choose_folder(self) -> None:
        title = _("Choose the folder that holds llama-server")
        choose_folder(self, title, lambda folder: self._context.start(self.add_own(folder)))

    async def add_own(self, folder: Path) -> None:
        self.notice.tell(_("Checking that engine…"), closable=False)
        await self._engine.add_build(folder)
        self.notice.hide()
        if self._engine.status.problem:
            self._restart()

    async def _copy_report(self) -> None:
        self._copy.copy(await bug_report(self._engine))
