"""The composer's switch for the web: off, ask me, on. It says who gets a query."""

import functools

from PySide6.QtCore import QObject

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.web.search import service_name
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.widgets import Button, add_item, popup_menu, set_tip


class WebSwitch(QObject):
    def __init__(self, context: Context, button: Button) -> None:
        super().__init__(button)
        self._context, self._button = context, button
        self._settings = context.services.settings
        button.clicked.connect(self._offer)
        context.listen(context.model_changed, self._show)
        context.listen(self._settings.changed, self._show)

    def _show(self) -> None:
        model, values = self._context.model(), self._settings.values
        labels = {"ask": _("Web: ask me"), "on": _("Web: on")}
        self._button.setVisible(bool(model and model.takes_tools))
        self._button.setChecked(values.web in labels)
        self._button.set_label(labels.get(values.web, _("Web: off")))
        set_tip(self._button, _("Searches go to {service}.").format(service=service_name(values)))

    def _offer(self) -> None:
        self._show()
        values, menu = self._settings.values, popup_menu(self._button.window())
        choices = {
            "off": _("Off: nothing is looked up"),
            "ask": _("Ask me: you see each search before it goes to {service}"),
            "on": _("On: searches go to {service}"),
        }
        for mode, text in choices.items():
            choose = functools.partial(self._context.change_settings, web=mode)
            item = add_item(menu, text.format(service=service_name(values)), choose)
            item.setCheckable(True)
            item.setChecked(mode == values.web)
        drop_menu(menu, self._button, above=True)
