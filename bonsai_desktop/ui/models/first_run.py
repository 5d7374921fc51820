"""The first screen: what this computer has, one recommended model, one button."""

import asyncio
from dataclasses import replace

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea

from bonsai_desktop.engine.setup.advice import Fit, Judgement, Recommendation
from bonsai_desktop.models.downloader import CATALOGUE_JOB
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import JobState
from bonsai_desktop.system.units import MIB, pages, size_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import JobList
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.widgets import Action, Button, Label, centred, column, frame, row

WIDTH = 640
# Twice a quick reader's pace, in tokens a second.
FASTER_THAN_READING = 12


class FirstRun(QScrollArea):
    def __init__(self, context: Context, choose_another: Action, use_a_file: Action) -> None:
        super().__init__()
        self.recommendation: Recommendation | None = None
        self._context, self._services = context, context.services
        self._working = False
        self._computer = Label(_("Looking at this computer…"), "quiet", wrap=True)
        self._name, self._size = Label(kind="strong"), Label(kind="lead")
        self._about, self._aside = Label(kind="lead", wrap=True), Label(kind="quiet", wrap=True)
        self._room, self._notice = Notice(), Notice()
        self._start = Button(_("Download and start"), self._begin, "accent")
        heading = row(self._name, Label(_("Best for this computer"), "good-pill"), None, self._size)
        action = row(self._start, self._aside, spacing=12)
        action.setStretch(1, 1)
        self._card = frame(
            "best", column(heading, self._about, action, spacing=10, margins=(16,) * 4)
        )
        self._card.hide()
        others = row(
            Button(_("Choose another model"), choose_another, "link"),
            Button(_("Use a model file I have"), use_a_file, "link"),
            Button(_("Connect to a server"), lambda: context.show_settings("servers"), "link"),
            None,
            spacing=12,
        )
        promise = _(
            "A private assistant that runs on this computer. No account, and your chats stay here."
        )
        parts = (
            Label(_("Welcome to Bonsai"), "hero"),
            Label(promise, "lead", wrap=True),
            self._computer,
        )
        inside = column(
            None,
            *parts,
            self._card,
            self._room,
            JobList(self._services.jobs, context.subscriptions),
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
        computer = _("This computer: {parts} · {disk} free")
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
        self._size.setText(size_text(advice.best.download_size))
        self._about.setText(_about(advice.best))
        if advice.starter:
            aside = _(
                "A small model ({size}) comes first, so you can chat while this one downloads."
            )
            self._aside.setText(
                aside.format(size=size_text(replace(advice.starter, engine=None).download_size))
            )
        elif advice.measure:
            self._aside.setText(
                _("Bonsai then times this computer, and offers a larger model if it can carry one.")
            )
        if advice.with_more_room:
            hint = _("Other programs are using memory. Closing them would allow {model}.")
            again = (_("Check again"), lambda: self._context.start(self._advise()))
            self._room.tell(hint.format(model=advice.with_more_room.title), [again], closable=False)
        if self.isVisible():
            self._start.setFocus()
        self._carry_on()

    def _carry_on(self) -> None:
        """When the recommended download runs again, after a restart or a pause."""
        if (advice := self.recommendation) and not self._working:
            job = self._services.jobs.find(
                CATALOGUE_JOB, (advice.starter or advice.best).model.path.name
            )
            if job and job.state is JobState.RUNNING:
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
            if not any(job.problem is problem for job in self._services.jobs.all):
                raise
            return
        finally:
            self._working = False
            self._start.setEnabled(True)
        self._leave_if_done()
        if advice.measure and (model := self._context.model()):
            await model_setup.time_and_offer_more(model)

    def _leave_if_done(self) -> None:
        if self.isVisible() and not self._working and self._context.model():
            self._context.show_chat()


def _about(best: Judgement) -> str:
    model, said = best.model, []
    if model.sees and model.thinks:
        said.append(_("Sees images, and can think through hard questions."))
    if best.plan:
        said.append(_("Keeps about {pages} pages in mind.").format(pages=pages(best.plan.context)))
    if best.fit is Fit.WELL and best.speed and best.speed.writes >= FASTER_THAN_READING:
        said.append(_("Should write faster than you read."))
    elif best.fit is not Fit.WELL:
        said.append(_("It is the smallest, and may still be slow with long texts or pictures."))
    if model.variant and model.variant.community:
        said.append(_("This is a community-made file of the official model, made for your card."))
    return " ".join(said)
