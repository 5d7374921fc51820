"""The menu of a model's card."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _, number_text, pgettext
from bonsai_desktop.system.units import pages, size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import confirm, show_text
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.widgets import Action, add_item, popup_menu


class Version(NamedTuple):
    """One of the files in which a model is published."""

    text: str
    choose: Action
    runs: bool = True


def show_menu(context: Context, model: Model, button: QWidget) -> None:
    model_files, window = context.services.model_files, button.window()

    async def ask_to_delete() -> None:
        question = _("Delete {model}? This frees {size}. Your chats stay.")
        question = question.format(
            model=model.title, size=size_text(await model_files.frees(model))
        )
        confirm(window, question, _("Delete"), lambda: context.start(model_files.delete(model)))

    menu = popup_menu(window)
    add_item(menu, _("Details"), lambda: show_text(window, model.title, details(model)))
    add_item(menu, _("Show in folder"), lambda: context.show_folder(model.path.parent))
    if not model.problem:
        add_item(menu, _("Make a copy"), lambda: context.start(model_files.copy(model)))
    menu.addSeparator()
    if model.source:
        add_item(
            menu,
            _("Remove from the list (the file stays)"),
            lambda: context.start(model_files.delete(model)),
        )
    elif model.available:
        add_item(menu, _("Delete…"), lambda: context.start(ask_to_delete()))
    drop_menu(menu, button, at_end=True)


def show_versions(model: Model, versions: Sequence[Version], button: QWidget) -> None:
    """For a model that is not here yet. Only someone who asks sees the names of its files."""
    window = button.window()
    menu = popup_menu(window)
    add_item(menu, _("Details"), lambda: show_text(window, model.title, details(model)))
    if len(versions) > 1:
        others = menu.addMenu(_("Other versions"))
        for version in versions:
            add_item(others, version.text, version.choose).setEnabled(version.runs)
    drop_menu(menu, button, at_end=True)


def details(model: Model) -> str:
    header, entry = model.header, model.entry
    holds = _("{pages} pages ({tokens:,} tokens)")
    rows = {
        _("Name"): model.name,
        _("File"): model.path,
        _("Size"): model.size and size_text(model.total_size),
        _("Image reader"): model.projector and model.projector.path.name,
        _("Architecture"): header.architecture,
        pgettext("number of a model's parameters", "Weights"): header.weights
        and number_text(header.weights),
        _("Format"): ", ".join(sorted(header.formats)),
        _("Longest chat"): header.geometry.context
        and holds.format(pages=pages(header.geometry.context), tokens=header.geometry.context),
        _("Licence"): entry and entry.licence,
        pgettext("where a model comes from", "From"): model.variant and model.variant.file.repo,
        _("Problem"): model.problem,
    }
    return "\n".join(f"{label}: {value}" for label, value in rows.items() if value)
