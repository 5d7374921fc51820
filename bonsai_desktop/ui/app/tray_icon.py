"""The icon beside the clock, through which the system also shows notifications."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.widgets import Action, add_item

NOTIFICATION_MS = 10_000


class TrayIcon(QSystemTrayIcon):
    def __init__(self, show: Action, new_chat: Action, quick_ask: Action | None = None) -> None:
        super().__init__(icon("app"))
        self._kept = False
        self._on_click: Action = show
        self._menu = QMenu()
        add_item(self._menu, _("Open Bonsai"), show)
        add_item(self._menu, _("New chat"), new_chat)
        if quick_ask:
            add_item(self._menu, _("Quick ask"), quick_ask)
        add_item(self._menu, _("Quit"), QApplication.quit)
        self.setContextMenu(self._menu)
        self.setToolTip(_("Bonsai"))
        self.activated.connect(lambda why: why is self.ActivationReason.Trigger and show())
        self.messageClicked.connect(lambda: self._on_click())

    def keep(self, kept: bool) -> None:
        self._kept = kept
        self.setVisible(kept)

    def notify(self, text: str, on_click: Action) -> None:
        """Never with a chat's words: the system keeps notifications, and shows them when locked."""
        self._on_click = on_click
        self.show()
        self.showMessage(_("Bonsai"), text, self.icon(), NOTIFICATION_MS)
        QTimer.singleShot(NOTIFICATION_MS, self, lambda: self.setVisible(self._kept))
