"""What every page is handed."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ParamSpec

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.models.model import Model
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.notifier import Notifier, Subscriptions
from bonsai_desktop.system.tasks import Tasks

P = ParamSpec("P")


@dataclass(eq=False)
class Context:
    """The services, and what a page may ask of its window."""

    services: Services
    # A problem in one of these is shown on the page that the person is on.
    tasks: Tasks
    show_settings: Callable[[str], None]
    show_models: Callable[[], None]
    show_chat: Callable[[], None]
    subscriptions: Subscriptions = field(default_factory=Subscriptions)
    # The draft of the chat on show.
    draft: ChatDraft | None = None
    # `model` may be another now, or the list of models is.
    model_changed: Notifier[[]] = field(default_factory=Notifier)
    # One of the chat on show.
    show_source: Callable[[Source], None] = lambda source: None

    def __post_init__(self) -> None:
        self.listen(self.services.library.changed, self.model_changed.notify)

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self.tasks.start(work)

    def listen(self, notifier: Notifier[P], listener: Callable[P, object]) -> None:
        """Until the window closes."""
        self.subscriptions.add(notifier, listener)

    def change_settings(self, **changes: Any) -> None:
        self.services.settings.change(**changes)
        self.start(self.services.settings.save())

    def model(self) -> Model | None:
        """Of the chat on show."""
        try:
            return self.draft.model() if self.draft else self.services.library.current()
        except BonsaiError:
            return None

    def choose(self, model: Model) -> None:
        """For the chat on show, and for new ones. Other chats keep their own."""
        if self.draft:
            self.draft.choose(model)
        self.services.library.pick(model)
        self.start(self.services.settings.save())

    def use(self, model: Model) -> None:
        self.choose(model)
        self.show_chat()

    def show_folder(self, folder: Path) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(folder))
