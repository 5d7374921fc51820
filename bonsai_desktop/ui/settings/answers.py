"""Settings, Answers; the same form serves one chat's own settings."""

import contextlib
import functools
import os
import textwrap
from collections.abc import Callable, Mapping

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit

from bonsai_desktop.chat import reply_settings
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.mirroring import align_by_direction
from bonsai_desktop.ui.common.scroll_page import Fold, ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Button, Choice, Label, column, frame, row
from bonsai_desktop.ui.settings.tiles import Tiles


def _help() -> dict[str, str]:
    return {
        "temperature": _("Higher is more surprising, lower more predictable. 0 to 2."),
        "top_p": _("Picks only among the likeliest words that add up to this share. 0 to 1."),
        "top_k": _("Picks only among this many of the likeliest words. 0 is no limit."),
        "min_p": _("Skips words that are far less likely than the best one. 0 to 1."),
        "repeat_penalty": _("Above 1, it avoids words that it has just used."),
        "presence_penalty": _("Above 0, it moves on to new subjects sooner."),
        "max_tokens": _("In tokens, of which about 670 make a page. Thinking counts too."),
        "thinking_budget": _("In tokens, when Think first is on. -1 is no limit."),
        "seed": _("With the same number, the same question gets the same answer."),
        "stop": _("The reply ends before any of these. Put commas between them."),
    }


class AnswersForm(QFrame):
    def __init__(
        self,
        context: Context,
        typed: Mapping[str, str],
        inherited: Mapping[str, str],
        save: Callable[[dict[str, str]], None],
    ) -> None:
        """`inherited` applies wherever `typed` says nothing. Only good values are saved."""
        super().__init__()
        self._context, self._typed, self._inherited, self._save = (
            context,
            dict(typed),
            inherited,
            save,
        )
        self._settings = context.services.settings
        self.fields: dict[str, QLineEdit] = {}
        self._errors: dict[str, Label] = {}
        styles = {
            "precise": (_("Precise"), _("For facts, sums and code")),
            "balanced": (_("Balanced"), _("As the model's makers advise")),
            "creative": (_("Creative"), _("For stories and ideas")),
        }
        self._styles = Tiles(styles, self._choose_style)
        self.instructions = QPlainTextEdit(tabChangesFocus=True)
        align_by_direction(self.instructions)
        self.instructions.setAccessibleName(reply_settings.label_of("instructions"))
        self.instructions.setFixedHeight(theme.px(96))
        self.instructions.textChanged.connect(self._edit_instructions)
        about = _("Tell the model how to answer. {date} becomes the day the chat began.")
        instructions = described(
            reply_settings.label_of("instructions"), about, self._reset_button("instructions")
        )
        rows = (self._field(name, words) for name, words in _help().items())
        parts = (
            self._styles,
            card(instructions, self.instructions),
            Fold(_("Advanced"), *rows),
            self._presets(),
        )
        self.setLayout(column(*parts, spacing=12))
        self.show_values()

    def follow(self, typed: Mapping[str, str]) -> None:
        """They may have been changed elsewhere, as by erasing or restoring."""
        if typed != self._typed:
            self._typed = dict(typed)
            self.show_values()

    def show_values(self) -> None:
        for name, field in self.fields.items():
            variable = reply_settings.VARIABLES.get(name, "")
            field.setText(os.environ.get(variable) or self._typed.get(name, ""))
            field.setEnabled(not os.environ.get(variable))
            self._errors[name].show_text(
                "" if field.isEnabled() else _("Set by {variable}").format(variable=variable)
            )
        self.instructions.blockSignals(True)
        self.instructions.setPlainText(self._typed.get("instructions", self._usual_instructions()))
        self.instructions.blockSignals(False)
        self._list_presets(self.preset.currentData())
        self._show_what_applies()

    def _usual_instructions(self) -> str:
        return self._inherited.get("instructions", reply_settings.DEFAULT_INSTRUCTIONS)

    def _show_what_applies(self) -> None:
        both = reply_settings.layered(self._inherited, self._typed)
        self._styles.mark(both.get("style", "balanced"))
        usual: dict[str, object] = {
            "max_tokens": _("No limit"),
            "seed": _("Random"),
            "stop": pgettext("no stop strings", "None"),
        }
        usual["thinking_budget"] = reply_settings.THINKING_BUDGET
        if (model := self._context.model()) and not model.server:
            with contextlib.suppress(BonsaiError):
                usual |= reply_settings.usual_sampling(
                    model, reply_settings.read_reply_settings(both, os.environ)
                )
        for name, field in self.fields.items():
            field.setPlaceholderText(str(both.get(name) or usual.get(name, "")))

    def _field(self, name: str, words: str) -> QFrame:
        self.fields[name] = field = QLineEdit()
        self._errors[name] = Label(kind="problem", wrap=True)
        field.setAccessibleName(reply_settings.label_of(name))
        field.setFixedWidth(theme.px(104))
        field.textEdited.connect(functools.partial(self._edit, name))
        line = described(reply_settings.label_of(name), words, field, self._reset_button(name))
        return frame("", column(line, self._errors[name], spacing=2, margins=(0, 4, 0, 4)))

    def _reset_button(self, name: str) -> Button:
        def reset() -> None:
            self._set(name, None)
            self.show_values()

        button = Button(_("Reset"), reset, "quiet")
        button.setAccessibleName(_("Reset {name}").format(name=reply_settings.label_of(name)))
        return button

    def _edit(self, name: str, text: str) -> None:
        try:
            reply_settings.read_reply_settings({name: text}, {})
        except BonsaiError as problem:
            self._errors[name].show_text(str(problem))
        else:
            self._errors[name].hide()
            self._set(name, text.strip() or None)

    def _edit_instructions(self) -> None:
        text = self.instructions.toPlainText()
        self._set("instructions", None if text == self._usual_instructions() else text)

    def _choose_style(self, style: str) -> None:
        self._typed.pop("temperature", None)
        self._set("style", style)
        self.show_values()

    def _set(self, name: str, text: str | None) -> None:
        self._typed.pop(name, None)
        if text is not None:
            self._typed[name] = text
        self._save(dict(self._typed))
        self._show_what_applies()

    def _presets(self) -> QFrame:
        self.preset = Choice(_("Presets"))
        self.preset.activated.connect(self._use_preset)
        self.preset_name = QLineEdit(placeholderText=_("Name for these settings"))
        self.preset_name.setAccessibleName(_("Name for these settings"))
        self.preset_name.returnPressed.connect(self._keep_preset)
        self._delete = Button(_("Delete preset"), self._delete_preset, "quiet")
        self._list_presets("")
        about = described(
            _("Presets"),
            _("Keep these settings under a name, to use in any chat."),
            self._delete,
            self.preset,
        )
        return card(about, row(self.preset_name, Button(_("Save preset"), self._keep_preset)))

    def _list_presets(self, current: str) -> None:
        names = sorted(self._settings.values.presets)
        self.preset.offer(
            [
                (_("Choose…"), ""),
                *(
                    (
                        textwrap.shorten(name, 40, placeholder="…")
                        if " " in name[:38]
                        else name[:40],
                        name,
                    )
                    for name in names
                ),
            ],
            current,
        )
        self.preset.setVisible(bool(names))
        self._delete.setVisible(bool(current))

    def _use_preset(self) -> None:
        self._list_presets(name := self.preset.currentData())
        if name:
            self._typed = dict(self._settings.values.presets[name])
            self._save(dict(self._typed))
            self.show_values()

    def _keep_preset(self) -> None:
        if name := self.preset_name.text().strip():
            preset = reply_settings.layered(self._inherited, self._typed)
            self._context.change_settings(presets=self._settings.values.presets | {name: preset})
            self.preset_name.clear()
            self._list_presets(name)
        self.preset_name.setFocus()

    def _delete_preset(self) -> None:
        # Its name goes back into the box, so that Save preset undoes this.
        self.preset_name.setText(gone := self.preset.currentData())
        presets = self._settings.values.presets
        self._context.change_settings(presets={n: p for n, p in presets.items() if n != gone})
        self._list_presets("")


class AnswersPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Answers"))
        self._context, self._settings = context, context.services.settings
        self.subtitle.show_text(_("For all chats. Chat settings can change them for one."))
        self.form = AnswersForm(context, self._settings.values.answers, {}, self._save)
        self.add(self.form)
        context.listen(
            self._settings.changed, lambda: self.form.follow(self._settings.values.answers)
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.form.show_values()

    def _save(self, typed: dict[str, str]) -> None:
        self._context.change_settings(answers=typed)
