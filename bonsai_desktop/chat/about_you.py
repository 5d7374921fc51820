"""What the model is told of the person. Only their own words, when they ask, are added to it."""

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.chat.sources.question import asks_to_forget, to_remember
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings

# Characters. All of it is part of every prompt.
LONGEST = 4_000


class AboutYou:
    def __init__(self, settings: Settings) -> None:
        # With the chat in which it was asked for, and the line or why it was not added.
        self.remembered: Notifier[[Chat, str]] = Notifier()
        self.refused: Notifier[[Chat, BonsaiError]] = Notifier()
        self._settings = settings

    def may_go_to(self, model: Model) -> bool:
        return not model.server or self._settings.values.about_you_to_servers

    def for_model(self, model: Model) -> str:
        text = self._settings.values.about_you.strip()[:LONGEST]
        if not (text and self.may_go_to(model)):
            return ""
        return f"The user has said this about themselves. Heed it where it matters:\n{text}"

    def hear(self, chat: Chat, typed: str) -> bool:
        """Returns whether the settings have changed, and are to be saved."""
        line, lines = to_remember(typed), self._settings.values.about_you.splitlines()
        if lines and asks_to_forget(typed):
            what = _("To have Bonsai forget something, delete its line under Settings, About you.")
            self.refused.notify(chat, BonsaiError(what))
        if not line or line in lines:
            return False
        text = "\n".join([*lines, line]).strip()
        if chat.temporary:
            what = _("Nothing is remembered from a temporary chat.")
            self.refused.notify(chat, BonsaiError(what, _("Add it under Settings, About you.")))
        elif len(text) > LONGEST:
            advice = _("Make room under Settings, About you.")
            self.refused.notify(chat, BonsaiError(_("Bonsai cannot remember more."), advice))
        else:
            self._settings.change(about_you=text)
            self.remembered.notify(chat, line)
        return line in self._settings.values.about_you.splitlines()

    async def forget(self, line: str) -> None:
        lines = self._settings.values.about_you.splitlines()
        await self._settings.update(about_you="\n".join(each for each in lines if each != line))
