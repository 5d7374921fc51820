"""What the chat page says about the engine: its problem, its download, what it changed."""

from bonsai_desktop.chat.records import Message
from bonsai_desktop.engine.refusals import NoEngineError
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.chat.mends import Mends
from bonsai_desktop.ui.context import Context
from bonsai_desktop.ui.job_view import JobView
from bonsai_desktop.ui.notice import Notice
from bonsai_desktop.ui.widgets import clear, column


class EngineNotices:
    def __init__(self, context: Context, mends: Mends) -> None:
        self.problem = Notice()
        self.change = Notice()
        self.download: JobView | None = None
        self._downloads = column()
        self.layout = column(self._downloads, self.change, self.problem)
        self._context = context
        self._mends = mends
        self._last_message: Message | None = None
        self._shown = ""
        self._scanned = False
        services = context.services
        services.engine.changed.listen(self._show_problem)
        services.engine.stepped_down.listen(self._show_change)
        services.library.changed.listen(self._on_models)
        services.jobs.changed.listen(self._show_download)
        services.jobs.progressed.listen(lambda job: self._show_download())

    def set_last_message(self, message: Message | None) -> None:
        self._last_message = message
        self._show_problem()

    def _on_models(self) -> None:
        self._scanned = True
        self._show_problem()

    def _current_problem(self) -> BonsaiError | None:
        services = self._context.services
        try:
            services.library.current()
        except BonsaiError as problem:
            return problem if self._scanned else None
        return services.engine.status.problem

    def _show_problem(self) -> None:
        problem, last = self._current_problem(), self._last_message
        # Said once: by the reply that it stopped, or by the download that is mending it.
        if (
            not problem
            or self.download
            or (last and last.problem and last.problem.what == problem.what)
        ):
            self.problem.hide()
        elif self.problem.isHidden() or str(problem) != self._shown:
            self._shown = str(problem)
            offers = self._mends.offers(problem, self._restart)
            kind = "info" if isinstance(problem, NoEngineError) else "warning"
            self.problem.tell(
                str(problem), offers, kind=kind, details=problem.details, closable=False
            )

    def _show_change(self, sentence: str) -> None:
        def try_faster() -> None:
            self.change.hide()
            self._restart(fastest=True)

        self.change.tell(sentence, [(_("Try the faster way again"), try_faster)])

    def _show_download(self) -> None:
        jobs = self._context.services.jobs
        job = next(iter(jobs.all), None)
        if job is not (self.download.job if self.download else None):
            clear(self._downloads)
            self.download = JobView(jobs, job) if job else None
            if self.download:
                self._downloads.addWidget(self.download)
        if self.download:
            self.download.refresh()
        self._show_problem()

    def _restart(self, *, fastest: bool = False) -> None:
        async def restart() -> None:
            services = self._context.services
            await services.library.refresh()
            if model := self._context.model():
                await services.engine.restart(model, fastest=fastest)

        self._context.start(restart())
