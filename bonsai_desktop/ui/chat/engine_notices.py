"""What the chat page says about the engine: its problem, its download, what it changed."""

import contextlib

from bonsai_desktop.chat.records import Message
from bonsai_desktop.engine.launching.no_engine import NoEngineError
from bonsai_desktop.engine.setup.advice import Judgement
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import JobState
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.chat.problem_actions import ProblemActions
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import JobView
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.widgets import Action, clear, column


class EngineNotices:
    def __init__(self, context: Context, problem_actions: ProblemActions) -> None:
        self.problem = Notice()
        self.change = Notice()
        self.download: JobView | None = None
        self._downloads = column()
        self.layout = column(self._downloads, self.change, self.problem)
        self._context = context
        self._problem_actions = problem_actions
        self._last_message: Message | None = None
        self._shown = ""
        self._scanned = False
        # The model that the notice offers to switch to.
        self._ready: Model | None = None
        services = context.services
        context.listen(services.engine.changed, self._show_download)
        context.listen(services.engine.stepped_down, self._show_change)
        context.listen(services.engine.fell_back, self._show_fallback)
        context.listen(services.engine.vram_taken, self._show_vram_taken)
        context.listen(services.downloader.arrived, self._offer_switch)
        context.listen(services.model_setup.larger_would_run, self._offer_larger)
        context.listen(services.library.changed, self._on_models)
        context.listen(context.model_changed, self._show_problem)
        context.listen(services.jobs.changed, self._show_download)
        context.listen(services.jobs.progressed, lambda job: self._show_download())

    def set_last_message(self, message: Message | None) -> None:
        self._last_message = message
        self._show_problem()

    def _on_models(self) -> None:
        self._scanned = True
        if self._ready and not (
            self._ready in self._context.services.library.models
            and self._ready != self._context.model()
        ):
            self._ready = None
            self.change.hide()
        self._show_problem()

    def _current_problem(self) -> BonsaiError | None:
        services = self._context.services
        try:
            model = self._context.model() or services.library.current()
        except BonsaiError as problem:
            return problem if self._scanned else None
        return services.engine.status.problem if services.engine.is_for(model) else None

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
            offers = self._problem_actions.offers(problem, self._restart)
            kind = "info" if isinstance(problem, NoEngineError) else "warning"
            self.problem.tell(
                str(problem), offers, kind=kind, details=problem.details, closable=False
            )

    def _offer(self, sentence: str, label: str, action: Action) -> None:
        def accept() -> None:
            self.change.hide()
            action()

        self._ready = None
        self.change.tell(sentence, [(label, accept)])

    def _show_change(self, sentence: str) -> None:
        self._offer(sentence, _("Try the faster way again"), lambda: self._restart(fastest=True))

    def _show_fallback(self) -> None:
        sentence = _(
            "The faster engine could not be downloaded, so Bonsai uses a basic one for now."
        )
        self._offer(sentence, _("Engine settings"), lambda: self._context.show_settings("engine"))

    def _show_vram_taken(self) -> None:
        sentence = _(
            "Another program is using the graphics card, which can make Bonsai much slower. "
            "Close it, or let Bonsai make do with what is left."
        )
        self._offer(sentence, _("Adjust"), self._restart)

    def _offer_switch(self, model: Model) -> None:
        if (current := self._context.model()) and current.path != model.path:
            sentence = _("{model} is ready.").format(model=model.title)
            self._offer(sentence, _("Switch to it"), lambda: self._context.use(model))
            self._ready = model

    def _offer_larger(self, larger: Judgement) -> None:
        async def get() -> None:
            # A failure shows on the download's own card.
            with contextlib.suppress(BonsaiError):
                await self._context.services.model_setup.get(larger)

        sentence = _("This computer is fast enough for {model} ({size}), which answers better.")
        sentence = sentence.format(
            model=larger.model.title, size=size_text(larger.model.total_size)
        )
        self._offer(sentence, _("Download"), lambda: self._context.start(get()))

    def _show_download(self) -> None:
        jobs = self._context.services.jobs
        # An engine that failed to come matters here only while there is no other.
        running = self._context.services.engine.running
        worth_showing = [
            j for j in jobs.all if not (j.problem and running and j.kind.startswith("engine"))
        ]
        job = min(worth_showing, key=lambda job: job.state is not JobState.RUNNING, default=None)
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
