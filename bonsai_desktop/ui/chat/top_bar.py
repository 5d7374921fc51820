"""The model picker, and the engine's state in one line."""

import functools

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of, is_this_computer
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    add_item,
    icon_button,
    literal,
    popup_menu,
    row,
    set_tip,
)

ROOM_FOR_PILL, ROOM_FOR_BUTTON = 720, 560
WIDEST_PROJECT = 120


class TopBar(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._library, self._engine = context.services.library, context.services.engine
        self.picker = Button("", self.show_models, "picker", "chevron-down")
        # Puts the arrow after the name.
        directions = Qt.LayoutDirection
        self.picker.setLayoutDirection(
            directions.LeftToRight if self.isRightToLeft() else directions.RightToLeft
        )
        self.project = Button("", kind="quiet")
        self.project.hide()
        self.sees = Label(_("Sees images"), "pill")
        self.status = ElidedLabel(kind="quiet")
        self._dot = QFrame()
        self._dot.setFixedSize(8, 8)
        self.chat_settings = Button(_("Chat settings"))
        self.more = icon_button("ellipsis", _("Menu"), None, "tool")
        self.setProperty("kind", "bar")
        self.setLayout(
            row(
                self.project,
                self.picker,
                self.sees,
                None,
                self._dot,
                self.status,
                self.chat_settings,
                self.more,
                margins=(12, 8, 12, 8),
            )
        )
        context.listen(context.model_changed, self._show_model)
        context.listen(context.model_changed, self._show_status)
        context.listen(self._engine.changed, self._show_status)
        context.listen(context.services.chats.reply_ended, lambda *ended: self._show_status())

    def show_models(self) -> None:
        self._context.start(self._popup())

    def show_project(self, title: str) -> None:
        metrics, room = self.project.fontMetrics(), theme.px(WIDEST_PROJECT)
        short = metrics.elidedText(title, Qt.TextElideMode.ElideRight, room)
        self.project.set_label(_("{project} \u203a").format(project=short))
        self.project.setAccessibleName(_("Project: {title}").format(title=title))
        self.project.setVisible(bool(title))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_model()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange:
            self._show_status()
            self._show_model()
        super().changeEvent(event)

    async def _popup(self) -> None:
        await self._library.refresh()
        menu, current = popup_menu(self), self._context.model()
        for model in sorted(self._library.models, key=lambda model: bool(model.problem)):
            item = add_item(menu, _entry(model), functools.partial(self._context.choose, model))
            item.setCheckable(True)
            item.setChecked(model == current)
        menu.addSeparator()
        add_item(menu, _("More models…"), self._context.show_models)
        drop_menu(menu, self.picker)

    def _show_model(self) -> None:
        model = self._context.model()
        title = model.title if model else _("Choose a model")
        room = max(theme.px(150), self.width() // 2 - 110)
        metrics = self.picker.fontMetrics()
        self.picker.setText(
            literal(metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, room)) + " "
        )
        self.picker.setAccessibleName(_("Model: {model}").format(model=title))
        self.chat_settings.setVisible(self.width() >= theme.px(ROOM_FOR_BUTTON))
        self.sees.setVisible(
            bool(model and model.projector) and self.width() >= theme.px(ROOM_FOR_PILL)
        )

    def _show_status(self) -> None:
        status, colours = self._engine.status, theme.colours()
        colour = {EngineState.READY: colours.accent, EngineState.FAILED: colours.warning}.get(
            status.state
        )
        model, running, text = self._context.model(), self._engine.running, status.text
        if model and is_this_computer(model.server):
            colour, text = None, _("This chat goes to a server on this computer")
        elif model and model.server:
            colour = colours.warning
            text = _("This chat leaves the computer, for {host}").format(host=host_of(model.server))
        elif model and (
            not self._engine.is_for(model) or (running and running.attempt.model.name != model.name)
        ):
            colour, text, running = None, self._when_it_loads(), None
        self._dot.setStyleSheet(f"background: {colour or colours.quiet}; border-radius: 4px")
        self.status.setText(text)
        set_tip(
            self.status, " ".join([f"{text}.", *(running.attempt.plan.reasons if running else ())])
        )

    def _when_it_loads(self) -> str:
        busy, draft = self._context.services.chats.busy, self._context.draft
        if draft and draft.id in busy:
            return _("Switching after this reply")
        return _("Loads after the other chat's reply") if busy else _("Loads when you type")


def _entry(model: Model) -> str:
    facts = [_("Cannot be used") if model.problem else size_text(model.total_size)]
    if model.server:
        facts = [_("On {host}").format(host=host_of(model.server))]
    if model.projector:
        facts.insert(0, _("Sees images"))
    return f"{model.title}\t{' · '.join(facts)}"
