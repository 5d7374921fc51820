"""The button that goes with each kind of problem."""

from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Action


class ProblemActions:
    def __init__(self, context: Context, choose_model: Action) -> None:
        self._context = context
        self._choose_model = choose_model

    def offers(self, problem: BonsaiError, retry: Action) -> list[Offer]:
        """`retry` does again what failed; it also follows a download that mends the problem."""
        context = self._context
        again = (_("Try again"), retry)
        match problem.remedy:
            case Remedy.CHOOSE_MODEL:
                return [(_("Choose a model"), self._choose_model), again]
            case Remedy.GET_MODEL:
                return [(_("Get a model"), context.show_models), again]
            case Remedy.MEMORY_SETTINGS:
                return [(_("Performance settings"), lambda: context.show_settings("memory")), again]
            case Remedy.SERVER_SETTINGS:
                return [(_("Server settings"), lambda: context.show_settings("servers")), again]
            case Remedy.ENGINE_SETTINGS:
                return [(_("Engine settings"), lambda: context.show_settings("engine")), again]
            case Remedy.GET_ENGINE:
                return [(_("Download now"), lambda: context.start(self._get_engine(retry)))]
            case Remedy.OTHER_FORMAT:
                return [(_("Download now"), lambda: context.start(self._get_other_format(retry)))]
        return [again]

    async def _get_engine(self, retry: Action) -> None:
        if model := self._context.model():
            await self._context.services.engine.get_build(model.header)
        retry()

    async def _get_other_format(self, retry: Action) -> None:
        services, draft, model = self._context.services, self._context.draft, self._context.model()
        if model and model.entry:
            await services.model_setup.get_and_use(model.entry)
            if draft:
                draft.choose(services.library.current())
                self._context.model_changed.notify()
        retry()
