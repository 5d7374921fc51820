"""One download: how far it is, with Pause and Cancel."""

from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.jobs import Job, Jobs, JobState
from bonsai_desktop.ui.widgets import Button, ElidedLabel, Label, column, row

STEPS = 1_000


class JobView(QFrame):
    def __init__(self, jobs: Jobs, job: Job) -> None:
        super().__init__()
        self.job = job
        self._jobs = jobs
        self.setProperty("kind", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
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
        self._line.setText(job.progress_text)
        labels = {JobState.PAUSED: _("Resume"), JobState.FAILED: _("Try again")}
        self._toggle.set_label(labels.get(job.state, _("Pause")))

    def _pause_or_resume(self) -> None:
        stopped = self.job.state in (JobState.PAUSED, JobState.FAILED)
        (self._jobs.resume if stopped else self._jobs.pause)(self.job)
