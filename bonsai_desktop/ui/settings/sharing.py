"""The card that switches the API on, and shows its address, its key and an example."""

from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit

from bonsai_desktop.system.api_switch import EVERYWHERE, KEY, ApiAddress
from bonsai_desktop.system.fields import read_field, whole
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import LOOPBACK
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.scroll_page import described
from bonsai_desktop.ui.common.widgets import (
    Button,
    Choice,
    ElidedLabel,
    Label,
    column,
    copy_button,
    frame,
    row,
)

EXAMPLE = """from openai import OpenAI

client = OpenAI(base_url="{url}", api_key="{key}")
reply = client.chat.completions.create(
    model={model!r}, messages=[{{"role": "user", "content": "Hello"}}]
)
print(reply.choices[0].message.content)"""
ANY_KEY = "unused"


class SharingCard(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._services = context, context.services
        self.switch = Switch(_("Share with other programs"))
        self.reach = Choice(_("Who may use it"))
        self.port = QLineEdit()
        self.port.setAccessibleName(_("Port"))
        self.port.setProperty("kind", "port")
        self.address, self.key = ElidedLabel(), ElidedLabel()
        self._remark = Label(kind="quiet", wrap=True)
        self.example = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.example.setProperty("kind", "log")
        self.example.setAccessibleName(_("Example in Python"))
        self.example.setFixedHeight(theme.px(160))
        self._renew = Button(_("New key"), lambda: context.start(self._renew_key()), "quiet")
        copies = (
            copy_button(_("Copy address"), self.address.text),
            copy_button(_("Copy key"), self.key.text),
            copy_button(_("Copy example"), self.example.toPlainText),
        )
        self._details = frame(
            "",
            column(
                _line(_("Address"), self.address, copies[0]),
                _line(_("Key"), self.key, self._renew, copies[1]),
                self._remark,
                self.example,
                row(None, copies[2]),
            ),
        )
        self._details.hide()
        about = _(
            "Programs that speak OpenAI's protocol can use your models while Bonsai is open. "
            "Your own messages go first."
        )
        self.setProperty("kind", "card")
        self.setLayout(
            column(
                described(_("Share with other programs"), about, self.switch),
                row(self.reach, None, Label(_("Port"), "quiet"), self.port),
                self._details,
                margins=(16, 14, 16, 14),
            )
        )
        self.switch.clicked.connect(self._change)
        self.reach.activated.connect(self._change)
        self.port.editingFinished.connect(
            lambda: self._change() if self.port.isModified() else None
        )

    async def show_state(self) -> None:
        values, place = self._services.settings.values, self._services.sharing.place
        reaches: dict[object, str] = {
            values.api_host: values.api_host,
            LOOPBACK[0]: _("This computer only"),
            EVERYWHERE[0]: _("Other computers too, with a key"),
        }
        self.reach.offer([(label, host) for host, label in reaches.items()], values.api_host)
        self.port.setText(str(values.api_port))
        self.switch.setChecked(bool(place))
        self._details.setVisible(bool(place))
        if place:
            await self._show_place(place)

    async def _show_place(self, place: ApiAddress) -> None:
        url, key, model = f"{place.url}/v1", place.key or ANY_KEY, self._context.model()
        name = self._services.library.short_name(model) if model else ""
        self.address.setText(url)
        self.key.setText(key)
        self.example.setPlainText(EXAMPLE.format(url=url, key=key, model=name))
        self._renew.setVisible(bool(place.key))
        said = [_("On this computer any key will do.")]
        if place.key:
            said = [_("What is sent is not encrypted, so use it on a network that you trust.")]
            said += [kept_in_file()] * await self._services.secrets.in_file(KEY)
        self._remark.setText(" ".join(said))

    def _change(self) -> None:
        self.port.setModified(False)
        self._context.start(self._apply(self.switch.isChecked(), self.reach.currentData()))

    async def _apply(self, on: bool, host: str) -> None:
        try:
            port = read_field(_("Port"), whole(1, 65_535), self.port.text())
            assert isinstance(port, int)
            await self._services.sharing.switch(on, host, port)
        finally:
            await self.show_state()

    async def _renew_key(self) -> None:
        await self._services.sharing.renew_key()
        await self.show_state()


def kept_in_file() -> str:
    return _("No keyring runs on this computer, so it is kept in a file that only you can read.")


def _line(name: str, value: Label, *buttons: Button) -> QFrame:
    label = Label(name, "quiet")
    label.setMinimumWidth(theme.px(64))
    layout = row(label, value, *buttons)
    layout.setStretch(1, 1)
    return frame("", layout)
