"""Advanced: which service gets the searches of the web."""

from PySide6.QtWidgets import QFrame, QLineEdit

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.web.addresses import is_web_address
from bonsai_desktop.tools.web.services import KEY, Service, service_name
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import described
from bonsai_desktop.ui.common.widgets import Button, Choice, Label, column, row
from bonsai_desktop.ui.settings.sharing import kept_in_file


class SearchServiceForm(QFrame):
    """A service that needs an address or a key is used once that is saved."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._services = context, context.services
        self.service = Choice(_("Search service"))
        self.address = QLineEdit(placeholderText=_("Address, such as http://localhost:8888"))
        self.address.setAccessibleName(_("Address of SearXNG"))
        self.key = QLineEdit(placeholderText=_("Key for Exa"))
        self.key.setAccessibleName(_("Key for Exa"))
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self._save = Button(_("Use this service"), lambda: context.start(self._use()))
        self._state, self._problem = Label(kind="quiet", wrap=True), Notice()
        about = _("It gets the words of each search, and only once you switch the web on.")
        self.setLayout(
            column(
                described(_("Search service"), about, self.service),
                row(self.address, self.key, self._save),
                self._problem,
                self._state,
            )
        )
        self.service.activated.connect(self._on_choice)
        for field in (self.address, self.key):
            field.returnPressed.connect(self._save.click)

    async def show_state(self) -> None:
        values, secrets = self._services.settings.values, self._services.secrets
        options: list[tuple[str, object]] = [
            (_("Exa"), Service.EXA.value),
            (_("Exa with a key"), Service.EXA_WITH_KEY.value),
            (_("SearXNG"), Service.SEARXNG.value),
        ]
        self.service.offer(options, values.search_service)
        if values.search_service == Service.SEARXNG:
            self.address.setText(values.search_address)
        self._show_fields()
        said = [_("Searches go to {service}.").format(service=service_name(values))]
        said += [_("Its key is saved.")] * await secrets.has(KEY)
        said += [kept_in_file()] * await secrets.in_file(KEY)
        self._state.setText(" ".join(said))

    def _show_fields(self) -> None:
        service = self.service.currentData()
        self.address.setVisible(service == Service.SEARXNG)
        self.key.setVisible(service == Service.EXA_WITH_KEY)
        self._save.setVisible(service != Service.EXA)
        self._problem.hide()

    def _on_choice(self) -> None:
        self._show_fields()
        if self.service.currentData() == Service.EXA:
            self._context.start(self._use())

    async def _use(self) -> None:
        service = self.service.currentData()
        try:
            address = _address_in(self.address.text()) if service == Service.SEARXNG else ""
            key = _key_in(self.key.text()) if service == Service.EXA_WITH_KEY else ""
        except BonsaiError as problem:
            self._problem.warn(problem)
            return
        await self._services.secrets.set(KEY, key)
        await self._services.settings.update(search_service=service, search_address=address)
        self.key.clear()
        await self.show_state()


def _address_in(text: str) -> str:
    # A password in it would lie in the file of settings.
    if not is_web_address(address := text.strip()) or any(sign in address for sign in "@?#"):
        advice = _("Enter that of its front page, starting with https:// or http://.")
        raise BonsaiError(_("That is not the address of a server."), advice)
    return address


def _key_in(text: str) -> str:
    key = text.strip()
    if not (key and key.isascii() and key.isprintable()) or " " in key:
        raise BonsaiError(_("That is not a key."), _("Copy it again from Exa."))
    return key
