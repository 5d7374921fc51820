"""The buttons under a message."""

import functools
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QBoxLayout, QWidget

from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import (
    Button,
    Label,
    add_item,
    clear,
    fill,
    icon_button,
    popup_menu,
    row,
    set_tip,
)
from bonsai_desktop.ui.transcript.clipboard import message_data
from bonsai_desktop.ui.transcript.row_actions import RowActions

VERSION_ARROW = "version-arrow"


class ReplyFooter:
    """What takes the reply elsewhere, and what asks for another. Narrow, each has a line."""

    def __init__(
        self, reply: Message, actions: RowActions, facts: QWidget, saved: Callable[[Path], None]
    ) -> None:
        self._reply, self._actions, self._saved = reply, actions, saved
        self._taking, self._retrying = row(spacing=2), row(spacing=2)
        ending = row(self._retrying, facts, spacing=2)
        ending.setStretch(1, 1)
        self.layout = row(self._taking, ending, spacing=2)
        self.layout.setAlignment(self._taking, Qt.AlignmentFlag.AlignLeft)
        self.layout.setStretch(1, 1)
        self._aloud: Button | None = None
        self._save: Button | None = None

    def clear(self) -> None:
        self._aloud = self._save = None
        clear(self._taking)
        clear(self._retrying)

    def fill(self, offers: list[Offer], *, is_stopped: bool) -> None:
        reply, actions = self._reply, self._actions
        buttons: list[QWidget] = []
        if is_stopped:
            fill(self._taking, Label(pgettext("a reply", "Stopped"), "state"))
            buttons += [Button(label, action, "quiet") for label, action in offers]
        if reply.text:
            self._save = save = Button(_("Save or print"), kind="quiet")
            save.clicked.connect(lambda: self._offer_saving(save))
            flip = functools.partial(actions.flip_reading_aloud, reply)
            self._aloud = icon_button("volume-2", _("Read aloud"), flip)
            fill(self._taking, *copy_and_edit(reply, actions), save, self._aloud)
        if reply.has_begun:
            buttons.append(Button(_("Try again"), lambda: actions.try_again(reply), "quiet"))
            if actions.other_models(reply) or actions.can_revise(reply):
                other = icon_button("chevron-down", _("Other ways to try again"), None)
                other.clicked.connect(lambda: self._offer_other_ways(other))
                buttons.append(other)
        fill(self._retrying, *buttons, *version_stepper(reply, actions))

    def fit(self, width: int) -> None:
        self._show_reading_aloud()
        if self._save:
            self._save.set_label(_("Save or print"))
            self._taking.invalidate()
            if self._taking.sizeHint().width() > width:
                self._save.set_label(_("Save"))
        needed = sum(part.sizeHint().width() + 2 for part in (self._taking, self._retrying))
        directions = QBoxLayout.Direction
        stacked = needed > width
        self.layout.setDirection(directions.TopToBottom if stacked else directions.LeftToRight)

    def _show_reading_aloud(self) -> None:
        is_read = self._actions.is_read_aloud(self._reply)
        name = _("Stop reading aloud") if is_read else _("Read aloud")
        if self._aloud and self._aloud.accessibleName() != name:
            self._aloud.set_icon_name("stop" if is_read else "volume-2")
            self._aloud.setAccessibleName(name)
            set_tip(self._aloud, name)

    def _offer_saving(self, button: Button) -> None:
        reply, window = self._reply, button.window()
        menu = popup_menu(window)
        for label, ending in (
            (_("Save as Word…"), ".docx"),
            (_("Save as PDF…"), ".pdf"),
            (_("Save as Markdown…"), ".md"),
        ):
            save = functools.partial(self._actions.save, reply, ending, window, self._saved)
            add_item(menu, label, save)
        menu.addSeparator()
        add_item(menu, _("Print…"), functools.partial(self._actions.print, reply, window))
        drop_menu(menu, button)

    def _offer_other_ways(self, button: Button) -> None:
        menu = popup_menu(button.window())
        self._actions.offer_revisions(menu, button.window(), self._reply)
        menu.addSeparator()
        for model in self._actions.other_models(self._reply):
            text = _("Try again with {model}").format(model=model.title)
            add_item(menu, text, functools.partial(self._actions.try_again, self._reply, model))
        drop_menu(menu, button)


def copy_and_edit(message: Message, actions: RowActions) -> list[QWidget]:
    copy = Button(_("Copy"), kind="quiet")
    copy.clicked.connect(lambda: QGuiApplication.clipboard().setMimeData(message_data(message)))
    copy.clicked.connect(copy.say_copied)
    edit = Button(_("Edit"), lambda: actions.edit(message), "quiet")
    return [copy, edit] if message.text else [edit]


def version_stepper(message: Message, actions: RowActions) -> list[QWidget]:
    if len(versions := actions.versions(message)) < 2:
        return []
    at, show = versions.index(message), actions.show_version
    back = icon_button("chevron-left", _("Earlier version"), lambda: show(versions[at - 1]))
    ahead = icon_button("chevron-right", _("Later version"), lambda: show(versions[at + 1]))
    for arrow in (back, ahead):
        arrow.setObjectName(VERSION_ARROW)
    back.setEnabled(at > 0)
    ahead.setEnabled(at < len(versions) - 1)
    count = _("{number} / {count}").format(number=at + 1, count=len(versions))
    return [back, Label(count, "quiet"), ahead]
