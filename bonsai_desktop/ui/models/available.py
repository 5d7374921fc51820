"""The catalogue models that are not here yet: a few for this computer, and the rest folded."""

import contextlib
import functools
from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.engine.setup.shortlist import Suggestion
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.scroll_page import section
from bonsai_desktop.ui.common.widgets import Action, Button, Label, clear, column, fill, frame, row
from bonsai_desktop.ui.models.cards import Controls, model_card, more_button, verdict
from bonsai_desktop.ui.models.menu import Version, show_versions
from bonsai_desktop.ui.models.wording import engine_note


class Available(QFrame):
    """`on_download` is called when the person starts one."""

    def __init__(self, context: Context, on_download: Action) -> None:
        super().__init__()
        self._context, self._on_download = context, on_download
        self._suggested, self._rest = column(), column()
        self._folded = frame("", self._rest)
        self._folded.hide()
        self._toggle = Button(_("All models"), self._flip, "picker", "chevron-right")
        self.setLayout(column(self._suggested, row(self._toggle, None), self._folded))
        self.hide()

    def offer(
        self, files: Mapping[str, list[Judgement]], suggestions: Mapping[str, Suggestion]
    ) -> None:
        """Both are by catalogue name, and `files` has the best model first."""
        clear(self._suggested)
        clear(self._rest)
        card = functools.partial(available_card, self._context, on_download=self._on_download)
        if few := [name for name in suggestions if name in files]:
            notes = (
                _("Speeds are estimates until a model has run here."),
                engine_note(files[name][0] for name in few),
            )
            fill(
                self._suggested,
                section(_("For this computer")),
                *(card(files[name], suggestion=suggestions[name]) for name in few),
                Label(" ".join(filter(None, notes)), "quiet", wrap=True),
            )
        rest = [each for name, each in files.items() if name not in suggestions]
        rest.sort(key=lambda each: each[0].fit > Fit.SLOW)
        order = _("From the strongest to the simplest. Any that do not fit here come last.")
        fill(self._rest, Label(order, "quiet", wrap=True), *map(card, rest))
        self.setVisible(bool(files))

    def _flip(self) -> None:
        self._folded.setVisible(self._folded.isHidden())
        self._toggle.set_icon_name("chevron-right" if self._folded.isHidden() else "chevron-down")


def available_card(
    context: Context,
    files: Sequence[Judgement],
    on_download: Action,
    suggestion: Suggestion | None = None,
) -> QFrame:
    """For the first of a model's files. The others are in its menu."""

    async def get(judgement: Judgement) -> None:
        on_download()
        await context.services.model_setup.get_engine(judgement)
        assert judgement.model.variant
        # A failure shows on the download's own card.
        with contextlib.suppress(BonsaiError):
            await context.services.downloader.get(judgement.model.variant)

    def version(file: Judgement) -> Version:
        facts = f"{size_text(file.model.total_size)} · {verdict(file).text()}"
        runs = file.fit is not Fit.NO_ENGINE
        return Version(f"{file.model.path.stem}\t{facts}", lambda: context.start(get(file)), runs)

    best = files[0]
    download = Button(_("Download"), lambda: context.start(get(best)))
    download.setEnabled(best.fit is not Fit.NO_ENGINE)
    more = more_button(best.model.title)
    more.clicked.connect(lambda: show_versions(best.model, [*map(version, files)], more))
    controls = Controls(download, more)
    return model_card(best.model, best, origin(best.model), controls, suggestion=suggestion)


def origin(model: Model) -> list[str]:
    facts = [_("Community-made file")] if model.variant and model.variant.community else []
    return facts + ([_("From {place}").format(place=model.source)] if model.source else [])
