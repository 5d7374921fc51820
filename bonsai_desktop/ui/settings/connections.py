"""Settings, Connections: MCP servers, what their tools take of a chat, and which need not ask."""

import functools

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QFrame

from bonsai_desktop.system import units
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.tools.connections.definitions import Definition
from bonsai_desktop.tools.connections.server import Server, visible
from bonsai_desktop.tools.connections.tool_lists import Listing
from bonsai_desktop.ui.common import dialogs
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Button, Label, clear, column, fill, frame, row
from bonsai_desktop.ui.settings.connection_dialogs import ask_by_form, ask_for_json

# Of the chat. Beyond it, the tools crowd out what was said.
LARGE_SHARE = 0.25


class ConnectionsPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Connections"))
        self._context, self._connections = context, context.services.connections
        self.cards: dict[Server, ServerCard] = {}
        self._list = column(spacing=12)
        self.content.addLayout(self._list)
        about = _(
            "An MCP server gives the model tools of another program or service, such as a "
            "calendar. Each use asks you first, and shows what is sent."
        )
        by_form = Button(_("Add a server"), lambda: self._edit(None), "accent")
        paste = Button(_("Paste JSON"), lambda: ask_for_json(self, self._names(), self._take))
        self.add(card(described(_("Connect other programs"), about), row(by_form, paste, None)))
        context.listen(context.services.settings.changed, self._refresh)
        context.listen(self._connections.lists_changed, self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        # A card stays while its server does, and with it the focus.
        earlier = {each.server.identity: each for each in self.cards.values()}
        self.cards = {}
        for index, server in enumerate(self._connections.servers):
            if not (shown := earlier.pop(server.identity, None)):
                shown = ServerCard(self._context, server)
                shown.edit.clicked.connect(functools.partial(self._edit_named, server.name))
                self._list.insertWidget(index, shown)
            shown.server = server
            self.cards[server] = shown
            self._context.start(shown.show_state())
        for gone in earlier.values():
            self._list.removeWidget(gone)
            gone.is_gone = True
            gone.hide()
            gone.deleteLater()

    def _names(self) -> set[str]:
        return {server.name for server in self._connections.servers}

    def _edit_named(self, name: str) -> None:
        self._edit(self._connections.named(name))

    def _edit(self, old: Server | None) -> None:
        name = old.name if old else ""
        ask_by_form(self, self._names() - {name}, old, lambda new: self._take(new, name))

    def _take(self, definitions: list[Definition], replacing: str = "") -> None:
        async def add() -> None:
            self.notice.hide()
            for definition in definitions:
                server = await self._connections.add(definition, replacing)
                if server.is_on and server in self.cards:
                    self._context.start(self.cards[server].check())

        self._context.start(add())


class ServerCard(QFrame):
    def __init__(self, context: Context, server: Server) -> None:
        super().__init__()
        self.server, self.is_gone = server, False
        self._context, self._connections = context, context.services.connections
        self.setProperty("kind", "card")
        self.setAccessibleName(server.name)
        self._switch = Switch(_("Use {name}").format(name=server.name))
        self._switch.clicked.connect(
            lambda is_on: context.start(self._connections.switch(self.server, is_on))
        )
        self._cost, self._keys = Label(wrap=True), Label(kind="quiet", wrap=True)
        self._notice = Notice()
        self._listings: list[Listing] = []
        self._boxes: dict[str, QCheckBox] = {}
        self._tools = column()
        self._tool_list = frame("", self._tools)
        self._tool_list.hide()
        self._fold = Button(_("Tools"), self._flip, "quiet", "chevron-right")
        self._check = Button(
            pgettext("button: test a connection", "Check"), lambda: context.start(self.check())
        )
        self.edit = Button(_("Edit"))
        buttons = row(self._fold, None, self._check, self.edit, Button(_("Remove"), self._remove))
        heading = described(server.name, visible(server.target), self._switch)
        parts = heading, self._cost, self._keys, self._notice, buttons, self._tool_list
        self.setLayout(column(*parts, margins=(16, 14, 16, 14)))

    async def show_state(self) -> None:
        connections, budget = self._connections, self._context.services.chats.budget
        if model := self._context.model():
            await budget.plan_context(model)
        in_file = await connections.keys_are_in_file(self.server)
        listings = await connections.listings(self.server)
        tokens = await connections.tokens(self.server)
        if self.is_gone:
            return
        if listings != self._listings:
            self._listings, self._boxes = listings or [], {}
            clear(self._tools)
            self._fill_tools()
        allowed = {e.name for e in self._listings if connections.is_allowed(self.server, e.name)}
        for name, box in self._boxes.items():
            box.setChecked(name in allowed)
        said = [_cost(listings, tokens, budget.context(model) if model else 0)]
        if count := len(allowed):
            text = ngettext("{count} is always allowed.", "{count} are always allowed.", count)
            said.append(text.format(count=count))
        self._cost.setText(" ".join(said))
        self._switch.setChecked(self.server.is_on)
        self._check.setEnabled(self.server.is_on)
        self._fold.setVisible(bool(listings))
        no_keyring = _("No keyring took its keys, so they are in a file that only you can read.")
        self._keys.show_text(no_keyring if in_file else "")

    async def check(self) -> None:
        self._notice.tell(_("Asking for its tools…"), closable=False)
        try:
            await self._connections.check(self.server)
        except BonsaiError as problem:
            if not self.is_gone:
                self._notice.warn(problem)
        else:
            if not self.is_gone:
                self._notice.tell(_("It answers."))

    def _flip(self) -> None:
        self._tool_list.setVisible(self._tool_list.isHidden())
        self._fold.set_icon_name("chevron-right" if self._tool_list.isHidden() else "chevron-down")
        self._fill_tools()

    def _fill_tools(self) -> None:
        """Only once they are looked at: a server may have hundreds."""
        if self._boxes or self._tool_list.isHidden():
            return
        for listing in self._listings:
            box = self._boxes[listing.name] = QCheckBox(_("Always allow"))
            box.setAccessibleName(_("Always allow {tool}").format(tool=visible(listing.name)))
            box.setChecked(self._connections.is_allowed(self.server, listing.name))
            box.clicked.connect(lambda is_on, name=listing.name: self._allow(name, is_on))
            # In full, since it is what the model is told.
            about = visible(" ".join(listing.description.split()))
            fill(self._tools, described(visible(listing.name), about, box))

    def _allow(self, tool: str, is_allowed: bool) -> None:
        self._context.start(self._connections.set_allowed(self.server, tool, is_allowed))

    def _remove(self) -> None:
        question = _("Remove {name}, with its saved keys?").format(name=self.server.name)
        dialogs.confirm(
            self,
            question,
            _("Remove"),
            lambda: self._context.start(self._connections.remove(self.server)),
        )


def _cost(listings: list[Listing] | None, tokens: int, context: int) -> str:
    if listings is None:
        return _("Its tools are not known yet. Check asks for them.")
    if not listings:
        return _("It has no tools.")
    count = ngettext("{count} tool.", "{count} tools.", len(listings)).format(count=len(listings))
    if not context:
        pages = units.pages(tokens)
        text = ngettext(
            "While on, it takes about {pages} page of every chat ({tokens:,} tokens).",
            "While on, it takes about {pages} pages of every chat ({tokens:,} tokens).",
            pages,
        )
        return f"{count} {text.format(pages=pages, tokens=tokens)}"
    text = _("While on, it takes about {percent}% of what a chat can hold ({tokens:,} tokens).")
    said = [count, text.format(percent=max(1, round(100 * tokens / context)), tokens=tokens)]
    if tokens > context * LARGE_SHARE:
        said.append(_("That is a lot: switch it off when you do not need it."))
    return " ".join(said)
