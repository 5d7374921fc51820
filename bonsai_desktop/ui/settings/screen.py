"""Settings: a list of pages at the left, and the chosen one beside it."""

import functools

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QFrame, QStackedWidget

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.scroll_page import ScrollPage, section
from bonsai_desktop.ui.common.widgets import Action, Button, Choice, column, frame, icon_button, row
from bonsai_desktop.ui.settings.about_you import AboutYouPage
from bonsai_desktop.ui.settings.answers import AnswersPage
from bonsai_desktop.ui.settings.connections import ConnectionsPage
from bonsai_desktop.ui.settings.engine import EnginePage
from bonsai_desktop.ui.settings.general import GeneralPage
from bonsai_desktop.ui.settings.memory import MemoryPage
from bonsai_desktop.ui.settings.servers import ServersPage
from bonsai_desktop.ui.settings.your_data import YourDataPage


class SettingsScreen(QFrame):
    def __init__(self, context: Context, go_back: Action) -> None:
        super().__init__()
        self.pages: dict[str, ScrollPage] = {
            "general": GeneralPage(context),
            "answers": AnswersPage(context),
            "about-you": AboutYouPage(context),
            "memory": MemoryPage(context),
            "engine": EnginePage(context),
            "servers": ServersPage(context),
            "connections": ConnectionsPage(context),
            "data": YourDataPage(context),
        }
        self._stack = QStackedWidget()
        self._tabs: dict[str, Button] = {}
        for name, page in self.pages.items():
            self._stack.addWidget(page)
            self._tabs[name] = Button(page.title, functools.partial(self.show_page, name), "nav")
            self._tabs[name].setCheckable(True)
        back = Button(_("Back to chat"), go_back, "nav", "chevron-left")
        heading = section(_("Settings"))
        heading.setIndent(10)
        tabs = column(back, heading, *self._tabs.values(), None, spacing=2, margins=(12,) * 4)
        self.side = frame("sidebar", tabs)
        # In place of the side, where there is no room for it.
        self._picker = Choice(_("Settings"))
        self._picker.offer([(page.title, name) for name, page in self.pages.items()], None)
        self._picker.activated.connect(lambda: self.show_page(self._picker.currentData()))
        leave = icon_button("chevron-left", _("Back to chat"), go_back, "tool")
        self._top = frame("bar", row(leave, self._picker, None, margins=(12, 8, 12, 8)))
        self.setLayout(column(self._top, row(self.side, self._stack, spacing=0), spacing=0))
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(go_back)
        self.show_page(next(iter(self.pages)))

    @property
    def page(self) -> ScrollPage:
        return list(self.pages.values())[self._stack.currentIndex()]

    def set_side_width(self, width: int) -> None:
        self.side.setVisible(bool(width))
        self.side.setFixedWidth(width)
        self._top.setVisible(not width)

    def show_page(self, name: str) -> None:
        self._picker.setCurrentIndex(self._picker.findData(name))
        self._stack.setCurrentWidget(self.pages[name])
        for other, tab in self._tabs.items():
            tab.setChecked(other == name)
