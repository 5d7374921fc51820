"""Adding a server: the form or the pasted JSON, and then a look at exactly what will run."""

from collections.abc import Callable, Collection, Mapping

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QDialog, QLayout, QLineEdit, QPlainTextEdit, QWidget

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import LOOPBACK, host_of
from bonsai_desktop.tools.connections.definitions import Definition, from_form, from_json
from bonsai_desktop.tools.connections.keys import looks_secret, value_missing
from bonsai_desktop.tools.connections.server import QUERY, Server, visible
from bonsai_desktop.ui.common import dialogs, theme
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.common.widgets import Button, Label, column, frame, row

WIDTH = 560
Take = Callable[[list[Definition]], object]


def ask_by_form(parent: QWidget, taken: Collection[str], old: Server | None, take: Take) -> None:
    name, target = QLineEdit(), QLineEdit()
    keys = _text_box("API_KEY=…")
    keys.setMaximumHeight(theme.px(90))
    if old:
        name.setText(old.name)
        target.setText(old.target + QUERY * (QUERY in old.key_names))
        keys.setPlainText("\n".join(f"{key}=" for key in old.key_names if key != QUERY))
    hint = _("One on each line: variables for a program, headers for an address.")
    if old and old.key_names:
        hint += " " + _("Leave a value empty to keep the saved one.")
    fields = {_("Name"): name, _("Command or address"): target, _("Keys, if it needs any"): keys}

    def read() -> list[Definition]:
        typed = name.text(), target.text(), keys.toPlainText()
        new = from_form(*typed, old.folder if old else "")
        if old and new.server.target != old.target and not all(new.keys.values()):
            raise value_missing()
        return [new]

    title = _("Edit a server") if old else _("Add a server")
    _ask(parent, title, fields, hint, read, taken, take)


def ask_for_json(parent: QWidget, taken: Collection[str], take: Take) -> None:
    text = _text_box('{"mcpServers": {…}}')
    hint = _("From the server's instructions, or from another app's settings.")
    fields = {_("The server's JSON"): text}
    _ask(parent, _("Paste JSON"), fields, hint, lambda: from_json(text.toPlainText()), taken, take)


def _ask(
    parent: QWidget,
    title: str,
    fields: Mapping[str, QWidget],
    hint: str,
    read: Callable[[], list[Definition]],
    taken: Collection[str],
    take: Take,
) -> None:
    def build(dialog: QDialog) -> QLayout:
        form = column(spacing=6)
        for label, field in fields.items():
            field.setAccessibleName(label)
            form.addWidget(Label(label, "strong"))
            form.addWidget(field)
        problem, caution = Label(kind="problem", wrap=True), Label(wrap=True)
        summary = _text_box("")
        summary.setReadOnly(True)
        summary.setAccessibleName(_("What will be added"))

        def turn(*, to_review: bool) -> None:
            first.setVisible(not to_review)
            second.setVisible(to_review)
            (summary if to_review else next(iter(fields.values()))).setFocus()

        def review() -> None:
            try:
                found = read()
            except BonsaiError as error:
                problem.show_text(str(error))
                announce(dialog, str(error))
                return
            problem.hide()
            caution.setText(_caution([each.server for each in found]))
            summary.setPlainText("\n\n".join(_summary(each, taken) for each in found))
            turn(to_review=True)

        onward = Button(_("Continue"), review, "accent")
        for field in fields.values():
            if isinstance(field, QLineEdit):
                field.returnPressed.connect(review)
        buttons = row(None, Button(_("Cancel"), dialog.reject), onward)
        first = frame("", column(form, Label(hint, "quiet", wrap=True), problem, buttons))
        back = Button(_("Back"), lambda: turn(to_review=False))
        buttons = row(None, back, Button(_("Add and connect"), dialog.accept, "accent"))
        second = frame("", column(caution, summary, buttons, spacing=12))
        problem.hide()
        second.hide()
        dialog.accepted.connect(lambda: take(read()))
        return column(first, second, margins=(20,) * 4)

    dialogs.open_dialog(parent, title, build, WIDTH)
    next(iter(fields.values())).setFocus()


def _caution(servers: list[Server]) -> str:
    if all(server.address for server in servers):
        return _("Bonsai connects to this address now, and sends it the keys that are named.")
    return _(
        "Bonsai runs exactly this now. The program can do all that you can on this computer, "
        "so add only what you trust."
    )


def _summary(definition: Definition, taken: Collection[str]) -> str:
    server = definition.server
    lines = [server.name, server.target]
    if server.folder:
        lines.append(_("In the folder {folder}").format(folder=server.folder))
    names = []
    for name, value in definition.keys.items():
        if server.address or looks_secret(name) or not value:
            names.append(_("what follows the “?”") if name == QUERY else name)
        else:
            # A variable such as NODE_OPTIONS is as good as a part of the command.
            lines.append(f"{name}={value}")
    if names:
        lines.append(_("Keys: {names}").format(names=", ".join(names)))
    if server.address.lower().startswith("http:") and host_of(server.address) not in LOOPBACK:
        lines.append(_("Not encrypted: others on the network can read what is sent."))
    if server.name in taken:
        lines.append(_("It replaces your server of this name."))
    if not server.is_on:
        lines.append(_("It is added switched off, and is not started."))
    return "\n".join(map(visible, lines))


def _text_box(example: str) -> QPlainTextEdit:
    box = QPlainTextEdit(placeholderText=example, tabChangesFocus=True)
    box.setProperty("kind", "log")
    box.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    box.setMinimumHeight(48)
    return box
