"""Settings, General: how the app looks, and how it takes keys."""

import asyncio
import functools
from collections.abc import Mapping
from typing import Any

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QSystemTrayIcon

from bonsai_desktop.system.i18n import LANGUAGES, _, catalogue, gettext_noop, language
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.global_key import GlobalKey
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Choice
from bonsai_desktop.ui.projects.meaning_card import MeaningCard
from bonsai_desktop.ui.settings.quick_ask import QuickAskCard
from bonsai_desktop.ui.settings.speech_card import SpeechCard
from bonsai_desktop.ui.settings.startup import startup_cards

_LATER = gettext_noop("Changes the next time that you open Bonsai.")


class GeneralPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("General"))
        self._context, self._settings = context, context.services.settings
        self.choices: dict[str, Choice] = {}
        self.switches: dict[str, Switch] = {}
        self._offer("language", _("Language"), _(_LATER), {"": _("As the system"), **LANGUAGES})
        self._language_notice = Notice()
        self.add(self._language_notice)
        self.choices["language"].activated.connect(lambda: context.start(self._say_when()))
        themes = {"system": _("As the system"), "light": _("Light"), "dark": _("Dark")}
        self._offer("theme", _("Theme"), _("Light or dark."), themes)
        sizes = {size: _("{percent}%").format(percent=size) for size in theme.TEXT_PERCENTS}
        self._offer(
            "text_percent", _("Text size"), _("For chats and everything around them."), sizes
        )
        combination = QKeySequence("Ctrl+Enter").toString(QKeySequence.SequenceFormat.NativeText)
        line = _("Shift+Enter always begins a new line.")
        self._offer("enter_sends", _("Send with"), line, {True: _("Enter"), False: combination})
        line = _("The model may run code to get sums right. That code cannot reach the network.")
        self._offer_switch("calculates", _("Calculating"), line)
        line = _("Bonsai keeps running there when you close its window.")
        if not (has_tray := QSystemTrayIcon.isSystemTrayAvailable()):
            line = _("This desktop has no system tray.")
        self._offer_switch("tray_icon", _("System tray"), line)
        self.switches["tray_icon"].setEnabled(has_tray)
        self._place_of_key = self.content.count()
        self.add(*startup_cards(context), MeaningCard(context), SpeechCard(context))
        context.listen(self._settings.changed, self._show)
        self._show()

    def offer_key(self, key: GlobalKey) -> None:
        self.content.insertWidget(self._place_of_key, QuickAskCard(self._context, key))

    async def _say_when(self) -> None:
        """In the language chosen, since the person may not read this one."""
        code = self.choices["language"].currentData() or language()
        self._language_notice.tell((await asyncio.to_thread(catalogue, code)).gettext(_LATER))

    def _offer(self, name: str, title: str, line: str, options: Mapping[Any, str]) -> None:
        self.choices[name] = choice = Choice(title)
        choice.setProperty("kind", "even")
        choice.offer([(label, value) for value, label in options.items()], None)
        choice.activated.connect(functools.partial(self._set, name))
        self.add(card(described(title, line, choice)))

    def _offer_switch(self, name: str, title: str, line: str) -> None:
        self.switches[name] = switch = Switch(title)
        switch.clicked.connect(lambda on: self._context.change_settings(**{name: on}))
        self.add(card(described(title, line, switch)))

    def _set(self, name: str, index: int) -> None:
        self._context.change_settings(**{name: self.choices[name].itemData(index)})

    def _show(self) -> None:
        for name, choice in self.choices.items():
            choice.setCurrentIndex(max(0, choice.findData(getattr(self._settings.values, name))))
        for name, switch in self.switches.items():
            switch.setChecked(getattr(self._settings.values, name))
