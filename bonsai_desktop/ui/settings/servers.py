"""Settings, Servers and sharing: a server to chat through, the API, and Hugging Face's token."""

import os

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from bonsai_desktop.engine.protocol import remote
from bonsai_desktop.models import hub
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.scroll_page import Fold, ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Button, Label, row
from bonsai_desktop.ui.settings.sharing import SharingCard, kept_in_file
from bonsai_desktop.ui.settings.web import SearchServiceForm


class ServersPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Servers and sharing"))
        self._context, self._services = context, context.services
        self.address = _field(_("Address, such as 192.168.1.20:11434"))
        self.key = _field(_("Key, if it needs one"), secret=True)
        self.token = _field(_("Access token"), secret=True)
        self.sharing = SharingCard(context)
        self.search = SearchServiceForm(context)
        self._server_state, self._token_state = (
            Label(kind="quiet", wrap=True),
            Label(kind="quiet", wrap=True),
        )
        connect = Button(_("Connect"), lambda: context.start(self._connect()), "accent")
        self._disconnect = Button(_("Disconnect"), lambda: context.start(self._forget_server()))
        keep = Button(
            _("Save token"), lambda: context.start(self._set_token(self.token.text().strip()))
        )
        self._remove = Button(_("Remove token"), lambda: context.start(self._set_token("")))
        for field, button in ((self.address, connect), (self.key, connect), (self.token, keep)):
            field.returnPressed.connect(button.click)
        server = _(
            "Any server that speaks OpenAI's protocol, such as Ollama or vLLM. "
            "Unless it runs here, chats with its models leave this computer."
        )
        token = _(
            "Only needed for models that ask you to sign in. It is sent to Hugging Face alone."
        )
        self.add(
            card(
                described(_("Connect to a server"), server),
                self.address,
                row(self.key, self._disconnect, connect),
                self._server_state,
            ),
            self.sharing,
            card(
                described(_("Hugging Face token"), token),
                row(self.token, self._remove, keep),
                self._token_state,
            ),
            Fold(_("Advanced"), self.search),
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._context.start(self._show_state())

    async def _show_state(self) -> None:
        server, secrets = self._services.settings.values.server, self._services.secrets
        in_file = kept_in_file()
        await self.sharing.show_state()
        await self.search.show_state()
        self.address.setText(self.address.text() or server.removesuffix("/v1/"))
        self._disconnect.setVisible(bool(server))
        said = [_("Connected to {host}.").format(host=host_of(server))] if server else []
        said += [_("Its key is saved."), in_file] if await secrets.in_file(remote.KEY) else []
        if variable := self._services.library.server:
            said.append(_("BONSAI_HOST names {host}.").format(host=host_of(variable)))
        self._server_state.show_text(" ".join(said))
        saved = await secrets.has(hub.TOKEN)
        self._remove.setVisible(saved)
        said = [_("A token is saved.")] if saved else []
        said += [in_file] if await secrets.in_file(hub.TOKEN) else []
        said += [_("HF_TOKEN is set, and is used instead.")] if os.environ.get("HF_TOKEN") else []
        self._token_state.show_text(" ".join(said))

    async def _connect(self) -> None:
        if not self.address.text().strip():
            self.address.setFocus()
            return
        self.notice.tell(_("Asking the server for its models…"), closable=False)
        await self._services.engine.connect_server(self.address.text(), self.key.text())
        library, values = self._services.library, self._services.settings.values
        same = library.server == values.server
        await (library.set_served(values.server_models) if same else library.refresh())
        self.notice.hide()
        self.key.clear()
        self._context.use(next(model for model in library.models if model.server == values.server))

    async def _forget_server(self) -> None:
        await self._services.engine.disconnect_server()
        await self._services.library.refresh()
        self.address.clear()
        await self._show_state()

    async def _set_token(self, token: str) -> None:
        if not token.isascii() or " " in token:
            raise BonsaiError(_("That is not a token."), _("Copy it again from Hugging Face."))
        await self._services.secrets.set(hub.TOKEN, token)
        self.token.clear()
        await self._show_state()


def _field(name: str, *, secret: bool = False) -> QLineEdit:
    field = QLineEdit(placeholderText=name)
    field.setAccessibleName(name)
    field.setEchoMode(QLineEdit.EchoMode.Password if secret else QLineEdit.EchoMode.Normal)
    return field
