"""Offers to attach the page whose address is in the message being written."""

from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.tools.web.addresses import addresses_in
from bonsai_desktop.tools.web.read import WebPage
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice

# The text is looked through at every key, so only this many characters at each end of it.
LOOKED_AT = 10_000


class PageOffer(Notice):
    """One address at a time. Nothing is fetched before the click."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._settings = context.services.settings
        self._draft: ChatDraft | None = None
        self._address = ""
        self._declined: set[str] = set()
        self.dismissed.connect(self._decline)
        context.listen(self._settings.changed, self._redraw)

    def draw(self, draft: ChatDraft) -> None:
        if draft is not self._draft or not draft.content.text:
            self._declined = set()
        self._draft = draft
        settled = self._declined | {file.address for file in draft.content.files}
        self._address = next((a for a in _written(draft.content.text) if a not in settled), "")
        if not self._address:
            self.hide()
        elif self.isHidden():
            self.tell(self._words(), [(_("Read this page"), self._attach)], kind="plain")
        else:
            # A screen reader must not announce it anew with each letter of the address.
            self.label.setText(self._words())

    def _words(self) -> str:
        text = _(
            "The web is off. The page at {host} will not be read unless you click “Read this page”."
        )
        if self._settings.values.web in ("ask", "on"):
            text = _("The page at {host} can go with your message.")
        return text.format(host=host_of(self._address))

    def _redraw(self) -> None:
        if self._draft:
            self.draw(self._draft)

    def _attach(self) -> None:
        if self._draft and self._address:
            self._draft.attach([WebPage(self._address)])

    def _decline(self) -> None:
        if self._draft:
            self._declined.update(_written(self._draft.content.text))


def _written(text: str) -> list[str]:
    if len(text) <= 2 * LOOKED_AT:
        return addresses_in(text)
    # Without the words that were cut in two.
    words = [*text[:LOOKED_AT].split()[:-1], *text[-LOOKED_AT:].split()[1:]]
    return addresses_in(" ".join(words))
