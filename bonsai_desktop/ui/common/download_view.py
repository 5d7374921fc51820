"""One download: how far it is, with Pause and Cancel."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, JobState
from bonsai_desktop.system.notifier import Subscriptions
from bonsai_desktop.ui.common.reflow import WordsAndControls
from bonsai_desktop.ui.common.widgets import (
    Button,
    Label,
    clear,
    column,
    fill,
    set_kind,
)

STEPS = 1_000


class JobView(WordsAndControls):
    """One download, with its progress and buttons."""

    def __init__(self, jobs: DownloadQueue, job: Job, caption: str | None = None) -> None:
        """With a `caption` in place of its title, it is a part of another card."""
        bar = QProgressBar(maximum=STEPS, textVisible=False)
        bar.setAccessibleName(job.work.title)
        line, toggle = Label(kind="quiet", wrap=True), Button("")
        cancel = Button(_("Cancel"), lambda: jobs.cancel(job))
        if caption is None:
            words = column(Label(job.work.title, "strong", wrap=True), bar, line, spacing=6)
            super().__init__(words, toggle, cancel, margins=(16, 12, 16, 12))
            self.setProperty("kind", "card")
        else:
            above = [Label(caption, wrap=True)] if caption else []
            super().__init__(column(*above, bar, line, spacing=6), toggle, cancel)
        self.job = job
        self._jobs, self._bar, self._line, self._toggle = jobs, bar, line, toggle
        toggle.clicked.connect(self._pause_or_resume)
        self.refresh()

    def refresh(self) -> None:
        job = self.job
        self._bar.setValue(round(job.fraction * STEPS))
        self._bar.setVisible(not job.problem)
        self._line.setText(job.progress_text)
        set_kind(self._line, "problem" if job.problem else "quiet")
        labels = {JobState.PAUSED: pgettext("a download", "Resume"), JobState.FAILED: _("Retry")}
        self._toggle.set_label(labels.get(job.state, _("Pause")))

    def _pause_or_resume(self) -> None:
        stopped = self.job.state in (JobState.PAUSED, JobState.FAILED)
        (self._jobs.resume if stopped else self._jobs.pause)(self.job)


class JobList(QFrame):
    """Every download, or those that are `wanted`, kept up to date."""

    def __init__(
        self,
        jobs: DownloadQueue,
        subscriptions: Subscriptions | None = None,
        wanted: Callable[[Job], bool] = lambda job: True,
        caption: Callable[[Job], str | None] = lambda job: None,
    ) -> None:
        super().__init__()
        self._jobs, self._wanted, self._caption = jobs, wanted, caption
        self._views: list[JobView] = []
        self._column = column()
        self.setLayout(self._column)
        subscriptions = subscriptions or Subscriptions()
        subscriptions.add(jobs.changed, self.refresh)
        subscriptions.add(jobs.progressed, lambda job: self.refresh())
        self.refresh()

    def refresh(self) -> None:
        jobs = [job for job in self._jobs.all if self._wanted(job)]
        if [view.job for view in self._views] != jobs:
            clear(self._column)
            self._views = [JobView(self._jobs, job, self._caption(job)) for job in jobs]
            fill(self._column, *self._views)
        for view in self._views:
            view.refresh()
        # Without a parent yet, showing it would open a window.
        if self.parentWidget():
            self.setVisible(bool(jobs))
