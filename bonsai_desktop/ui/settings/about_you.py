"""Settings, About you: all that the model is told of the person."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit

from bonsai_desktop.chat.about_you import LONGEST
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.mirroring import align_by_direction
from bonsai_desktop.ui.common.scroll_page import ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Label

SAVE_AFTER_MS = 400


class AboutYouPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("About you"))
        self._settings = context.services.settings
        self.subtitle.show_text(
            _("The model is told this in every chat. Saying “Remember that…” adds a line.")
        )
        self.text = QPlainTextEdit(tabChangesFocus=True)
        align_by_direction(self.text)
        self.text.setPlaceholderText(_("I am vegetarian. Use metric units."))
        self.text.setAccessibleName(_("About you"))
        self.text.setFixedHeight(theme.px(220))
        self._too_long = Label(kind="problem", wrap=True)
        self.to_servers = Switch(title := _("Also tell a server's model"))
        line = _("It then gets these lines, and may search your earlier chats when you ask.")
        self.add(card(self.text, self._too_long), card(described(title, line, self.to_servers)))
        self._saving = QTimer(self, singleShot=True, interval=SAVE_AFTER_MS)
        self._saving.timeout.connect(lambda: context.start(self._settings.save()))
        self.text.textChanged.connect(self._note)
        self.to_servers.clicked.connect(lambda on: context.change_settings(about_you_to_servers=on))
        context.listen(self._settings.changed, self._show)
        self._show()

    def _note(self) -> None:
        if (text := self._typed()) != self._settings.values.about_you:
            self._settings.change(about_you=text)
            self._saving.start()

    def _show(self) -> None:
        values = self._settings.values
        if self._typed() != values.about_you:
            self.text.setPlainText(values.about_you)
        self.to_servers.setChecked(values.about_you_to_servers)
        said = _("The model gets only the first {count:,} characters.").format(count=LONGEST)
        self._too_long.show_text(said * (len(values.about_you) > LONGEST))

    def _typed(self) -> str:
        return self.text.toPlainText().encode(errors="replace").decode()
