"""One download: how far it is, with Pause and Cancel."""

from PySide6.QtWidgets import QFrame, QProgressBar

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, JobState
from bonsai_desktop.system.notifier import Subscriptions
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    clear,
    column,
    fill,
    row,
    set_kind,
)

STEPS = 1_000


class JobView(QFrame):
    """One download, with its progress and buttons."""

    def __init__(self, jobs: DownloadQueue, job: Job) -> None:
        super().__init__()
        self.job = job
        self._jobs = jobs
        self.setProperty("kind", "card")
        self._bar = QProgressBar(maximum=STEPS, textVisible=False)
        self._bar.setAccessibleName(job.work.title)
        self._line = Label(kind="quiet", wrap=True)
        self._toggle = Button("", self._pause_or_resume)
        cancel = Button(_("Cancel"), lambda: jobs.cancel(job))
        facts = column(ElidedLabel(job.work.title, "strong"), self._bar, self._line, spacing=6)
        layout = row(facts, self._toggle, cancel, margins=(16, 12, 16, 12))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.refresh()

    def refresh(self) -> None:
        job = self.job
        self._bar.setValue(round(job.fraction * STEPS))
        self._bar.setVisible(not job.problem)
        self._line.setText(job.progress_text)
        set_kind(self._line, "problem" if job.problem else "quiet")
        labels = {JobState.PAUSED: _("Resume"), JobState.FAILED: _("Try again")}
        self._toggle.set_label(labels.get(job.state, _("Pause")))

    def _pause_or_resume(self) -> None:
        stopped = self.job.state in (JobState.PAUSED, JobState.FAILED)
        (self._jobs.resume if stopped else self._jobs.pause)(self.job)


class JobList(QFrame):
    """Every download, kept up to date."""

    def __init__(self, jobs: DownloadQueue, subscriptions: Subscriptions | None = None) -> None:
        super().__init__()
        self._jobs = jobs
        self._views: list[JobView] = []
        self._column = column()
        self.setLayout(self._column)
        subscriptions = subscriptions or Subscriptions()
        subscriptions.add(jobs.changed, self._refresh)
        subscriptions.add(jobs.progressed, lambda job: self._refresh())
        self._refresh()

    def _refresh(self) -> None:
        if [view.job for view in self._views] != self._jobs.all:
            clear(self._column)
            self._views = [JobView(self._jobs, job) for job in self._jobs.all]
            fill(self._column, *self._views)
        for view in self._views:
            view.refresh()
