"""Settings, General: the key that opens Quick ask."""

from PySide6.QtCore import QKeyCombination, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFrame, QKeySequenceEdit, QLineEdit

from bonsai_desktop.system.desktop.hotkey.keys import parse
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.global_key import GlobalKey
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import column


class QuickAskCard(QFrame):
    def __init__(self, context: Context, key: GlobalKey) -> None:
        super().__init__()
        self._context, self._key = context, key
        self.switch = Switch(_("Quick ask"))
        self.switch.clicked.connect(lambda on: context.change_settings(quick_ask=on))
        self.field = QKeySequenceEdit()
        self.field.setMaximumSequenceLength(1)
        leaving = [*self.field.finishingKeyCombinations(), QKeyCombination(Qt.Key.Key_Escape)]
        self.field.setFinishingKeyCombinations(leaving)
        self.field.editingFinished.connect(self._take)
        [self._box] = self.field.findChildren(QLineEdit)
        self._box.setProperty("kind", "keys")
        for part in (self.field, self._box):
            part.setAccessibleName(_("Key for Quick ask"))
        self.notice = Notice()
        line = _("While Bonsai is open, one key brings up a small window over any program.")
        self._choice = described(
            pgettext("on the keyboard", "Key"),
            _("Click the box, and press the new keys."),
            self.field,
        )
        parts = (described(_("Quick ask"), line, self.switch), self._choice, self.notice)
        self.setLayout(column(card(*parts, spacing=12)))
        context.listen(key.changed, self._show)
        self._show()

    def _take(self) -> None:
        pressed = self.field.keySequence().toString()
        self._show()
        if pressed and pressed != self._context.services.settings.values.quick_ask_key:
            try:
                parse(pressed)
                self._require_unused(QKeySequence(pressed))
            except BonsaiError as problem:
                self.notice.warn(problem)
            else:
                self._context.change_settings(quick_ask_key=pressed)

    def _require_unused(self, key: QKeySequence) -> None:
        for command in self.window().findChildren(QAction):
            if key in command.shortcuts():
                what = _("Bonsai uses that key for “{command}”.")
                raise BonsaiError(what.format(command=command.text()), _("Choose another."))

    def _show(self) -> None:
        values = self._context.services.settings.values
        self.switch.setChecked(values.quick_ask)
        self._choice.setVisible(values.quick_ask)
        self.field.setKeySequence(QKeySequence(values.quick_ask_key))
        self._box.setPlaceholderText(_("Press the keys"))
        if self._key.problem:
            self.notice.warn(self._key.problem, closable=False)
        elif chosen := self._key.chosen_by_desktop:
            text = _("Your desktop has set the key: {key}").format(key=chosen)
            self.notice.tell(text, kind="plain", closable=False)
        else:
            self.notice.hide()
