"""The cards of the engines that are installed and that can be added."""

import contextlib

from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.builds.build import Build, Family, Origin
from bonsai_desktop.engine.builds.manager import Probed
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.faults import EngineFaultError, what_happened
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import confirm
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import Button, Item, Label


class BuildCards:
    def __init__(self, context: Context, parent: QWidget, installed: list[Probed]) -> None:
        self._context = context
        self._parent = parent
        self._services = context.services
        self._engine = context.services.engine
        self._installed = installed

    def installed(self, probed: Probed) -> QFrame:
        build, running = probed.build, self._engine.running
        in_use = bool(running and running.attempt.route.build.id == build.id)
        chosen = self._services.settings.values.engine == build.id
        broken = isinstance(probed.abilities, EngineFaultError)
        controls: list[Item] = [Label(_("In use"), "good-pill")] if in_use else []
        if chosen:
            controls.append(
                Button(_("Let Bonsai choose"), lambda: self._context.start(self._prefer("")))
            )
        elif not in_use and not broken:
            label = _("Go back to this") if self._is_superseded(build) else _("Use")
            controls.append(Button(label, lambda: self._context.start(self._prefer(build.id))))
        if build.origin in (Origin.DOWNLOADED, Origin.ADDED):
            controls.append(Button(_("Remove"), lambda: self._remove(build)))
        return card(described(build.title, _facts(probed), *controls))

    def available(self, build: Published) -> QFrame:
        family = build.release.family
        size = size_text(build.size)
        size = size if build.size_is_known else _("About {size}").format(size=size)
        # Two of PrismML's builds can suit one card, and only the target tells them apart.
        facts = [size, build.id if family is Family.PRISM else build.release.tag]
        if family is Family.MAINLINE:
            facts.append(_("Slower, and runs fewer models"))
        if family is Family.TIERED:
            facts.append(_("For Bonsai 2 27B"))
        label, replaced = (
            pgettext("button", "Update") if self._has_kin(build) else _("Download"),
            False,
        )
        if build.release.superseded:
            label = _("Go back to this") if self._has_kin(build) else _("Download")
            facts.append(_("The earlier version, in case the newer one gives trouble"))
        if self._engine.was_replaced(build):
            label, replaced = _("Get the publisher's current file"), True
            facts = [
                _(
                    "The publisher has replaced this file since this version of Bonsai was made. "
                    "The new one can only be checked against the publisher's own checksum."
                )
            ]
        button = Button(label, lambda: self._context.start(self._get(build, replaced)))
        return card(described(build.title, " · ".join(facts), button))

    def _has_kin(self, build: Published) -> bool:
        """Another release of it is installed."""
        kind = build.release.family, build.target
        return any((probed.build.family, probed.build.target) == kind for probed in self._installed)

    def _is_superseded(self, build: Build) -> bool:
        builds = (b for b in published.all_builds() if not b.release.superseded)
        current = {b.id for b in builds if b.target == build.target}
        return build.id not in current and any(p.build.id in current for p in self._installed)

    async def _prefer(self, build_id: str) -> None:
        await self._services.settings.update(engine=build_id)
        await self._restart()

    async def _get(self, build: Published, as_published_now: bool) -> None:
        job = self._engine.download_build(build, as_published_now=as_published_now)
        # A failure shows on the download's own card.
        with contextlib.suppress(BonsaiError):
            await job.outcome()
            going_back = build.release.superseded and self._has_kin(build)
            await (self._prefer(build.id) if going_back else self._restart())

    def _remove(self, build: Build) -> None:
        async def remove() -> None:
            async with self._engine.unloaded():
                await self._engine.remove_build(build)
            await self._restart()

        if build.origin is not Origin.DOWNLOADED:
            self._context.start(remove())
            return
        question = _("Remove {engine}? This frees {size}, and it can be downloaded again.")
        question = question.format(engine=build.title, size=size_text(build.size))
        confirm(self._parent, question, _("Remove engine"), lambda: self._context.start(remove()))

    async def _restart(self) -> None:
        if model := self._context.model():
            await self._engine.restart(model, fastest=True)


def _facts(probed: Probed) -> str:
    build, abilities = probed.build, probed.abilities
    place = str(build.program) if build.family is Family.OWN else build.tag
    facts = [size_text(build.size)] if build.size else []
    if isinstance(abilities, EngineFaultError):
        facts.append(what_happened(abilities.cause).rstrip("."))
    elif abilities.devices:
        facts.append(", ".join(dict.fromkeys(device.name for device in abilities.devices)))
    if build.origin is Origin.BUNDLED:
        facts.append(_("Came with Bonsai"))
    return " · ".join([*facts, place])
