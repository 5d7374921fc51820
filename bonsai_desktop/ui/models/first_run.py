"""The first screen: what this computer has, one recommended model, one button."""

import asyncio

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea

from bonsai_desktop.engine.setup.advice import Fit, Judgement, Recommendation
from bonsai_desktop.engine.setup.shortlist import Merit, Suggestion
from bonsai_desktop.models.downloader import CATALOGUE_JOB
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import Job, JobState
from bonsai_desktop.system.units import MIB, pages, size_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import JobList
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.reflow import WrappingRow
from bonsai_desktop.ui.common.widgets import Action, Button, Label, centred, column, frame, row
from bonsai_desktop.ui.models import wording

WIDTH = 640
FASTER_THAN_READING = wording.FASTER_THAN_READING


class FirstRun(QScrollArea):
    def __init__(self, context: Context, choose_another: Action, use_a_file: Action) -> None:
        super().__init__()
        self.recommendation: Recommendation | None = None
        self._context, self._services = context, context.services
        self._working = False
        # The download at which setting up stopped.
        self._failed: Job | None = None
        self._computer = Label(_("Looking at this computer…"), "quiet", wrap=True)
        self._name, self._facts = Label(kind="strong", wrap=True), Label(kind="quiet", wrap=True)
        self._about, self._aside = Label(kind="lead", wrap=True), Label(kind="quiet", wrap=True)
        self._room, self._notice = Notice(), Notice()
        self._start = Button(_("Download and start"), self._begin, "accent")
        jobs, subscriptions = self._services.jobs, context.subscriptions
        self._own_jobs = JobList(jobs, subscriptions, self._is_own, self._caption)
        self._other_jobs = JobList(jobs, subscriptions, lambda job: not self._is_own(job))
        heading = WrappingRow(self._name, Label(_("Recommended"), "good-pill"))
        words = column(heading, self._about, self._facts, spacing=6)
        action = (row(self._start, None), self._own_jobs, self._aside)
        self._card = frame("best", column(words, *action, spacing=12, margins=(16,) * 4))
        self._card.hide()
        others = WrappingRow(
            Button(_("Choose another model"), choose_another, "link"),
            Button(_("Use a model file I have"), use_a_file, "link"),
            Button(_("Connect to a server"), lambda: context.show_settings("servers"), "link"),
            gap=10,
        )
        promise = _(
            "A private assistant that runs on this computer. No account, and your chats stay here."
        )
        parts = (
            Label(_("Welcome to Bonsai"), "hero", wrap=True),
            Label(promise, "lead", wrap=True),
            self._computer,
        )
        inside = column(
            None,
            *parts,
            self._card,
            self._room,
            self._other_jobs,
            self._notice,
            others,
            None,
            spacing=12,
        )
        self.setWidget(frame("page", centred(inside, theme.px(WIDTH), (20,) * 4)))
        self.setWidgetResizable(True)
        context.listen(self._services.jobs.changed, self._carry_on)
        context.listen(self._services.library.changed, self._leave_if_done)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._working:
            self._context.start(self._advise())

    def warn(self, problem: BonsaiError) -> None:
        self._notice.warn(problem)

    async def _advise(self) -> None:
        advisor = await self._services.model_setup.advisor()
        hardware = advisor.hardware
        computer = _("This computer: {parts} · {disk} of free space")
        self._computer.setText(
            computer.format(parts=hardware.summary(), disk=size_text(hardware.disk_free_mib * MIB))
        )
        self.recommendation = advice = await asyncio.to_thread(advisor.recommend)
        self._card.setVisible(bool(advice))
        self._room.hide()
        if not advice:
            raise BonsaiError(
                _("No engine here runs a Bonsai model."),
                _("Use a model file of your own, or a server."),
            )
        self._name.setText(advice.best.model.title)
        self._about.setText(wording.good_for(Suggestion(Merit.RECOMMENDED, advice.best)))
        self._facts.setText(_facts(advice.best))
        self._aside.show_text(_aside(advice))
        self._own_jobs.refresh()
        self._other_jobs.refresh()
        if advice.with_more_room:
            hint = _("Other programs are using RAM. Closing them would allow {model}.")
            again = (_("Check again"), lambda: self._context.start(self._advise()))
            self._room.tell(hint.format(model=advice.with_more_room.title), [again], closable=False)
        if self.isVisible():
            self._start.setFocus()
        self._carry_on()

    def _is_own(self, job: Job) -> bool:
        """Whether it is a step on the way to the recommended model."""
        if not (advice := self.recommendation):
            return False
        if job.kind == CATALOGUE_JOB:
            return any(job.key == j.model.path.name for j in (advice.starter, advice.best) if j)
        return job.kind.startswith("engine") and (self._working or job is self._failed)

    def _caption(self, job: Job) -> str:
        if job.kind != CATALOGUE_JOB:
            return _("First, the program that runs models")
        if self.recommendation and job.key != self.recommendation.best.model.path.name:
            return _("First, a small model: {model}").format(model=job.work.title)
        return ""

    def _carry_on(self) -> None:
        """When the recommended download runs again, after a restart, a pause or a failure."""
        jobs = self._services.jobs
        self._start.setHidden(any(map(self._is_own, jobs.all)))
        if (advice := self.recommendation) and not self._working:
            job = jobs.find(CATALOGUE_JOB, (advice.starter or advice.best).model.path.name)
            if any(j in (job, self._failed) and j.state is JobState.RUNNING for j in jobs.all):
                self._begin()

    def _begin(self) -> None:
        self._working = True
        self.setFocus()
        self._context.start(self._set_up())

    async def _set_up(self) -> None:
        advice, model_setup = self.recommendation, self._services.model_setup
        assert advice
        self._start.setEnabled(False)
        self._notice.hide()
        try:
            await model_setup.first_run(advice)
        except BonsaiError as problem:
            # A failed download says so on its own card.
            self._failed = next((j for j in self._services.jobs.all if j.problem is problem), None)
            if not self._failed:
                raise
            return
        finally:
            self._working = False
            self._start.setEnabled(True)
            self._start.setHidden(any(map(self._is_own, self._services.jobs.all)))
            self._own_jobs.refresh()
            self._other_jobs.refresh()
        self._leave_if_done()
        if advice.measure and (model := self._context.model()):
            model_setup.time_when_idle(model)

    def _leave_if_done(self) -> None:
        if self.isVisible() and not self._working and self._context.model():
            self._context.show_chat()


def _facts(best: Judgement) -> str:
    facts = [size_text(best.model.total_size), wording.speed_text(best)]
    if best.plan:
        facts.append(_("Keeps about {pages} pages in mind").format(pages=pages(best.plan.context)))
    return " · ".join(filter(None, facts))


def _aside(advice: Recommendation) -> str:
    best, said = advice.best, []
    if best.fit is Fit.TOO_LARGE:
        said.append(_("It may not fit in this computer's RAM. Closing other programs helps."))
    elif best.fit is Fit.SLOW:
        said.append(_("Long documents and images may be slow here."))
    if advice.starter:
        text = _("A small model ({size}) comes first, so you can chat while this one downloads.")
        said.append(text.format(size=size_text(advice.starter.model.total_size)))
    elif advice.measure and best.fit is Fit.WELL:
        said.append(_("If it runs fast here, Bonsai will suggest a more capable model."))
    if best.model.variant and best.model.variant.community:
        said.append(_("This is a community-made version, suited to your graphics card."))
    return " ".join(filter(None, [*said, wording.engine_note([best])]))
