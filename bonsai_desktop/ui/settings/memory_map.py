"""Where the memory goes."""

from collections.abc import Mapping

from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.planning.plan import Plan, Use
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import memory_text, pages
from bonsai_desktop.ui.settings.bars import Bar, Part
from bonsai_desktop.ui.widgets import Label, column

_COLOURS = {
    Use.MODEL: "accent",
    Use.CHAT: "blue",
    Use.PICTURES: "warning",
    Use.WORKING: "quiet",
    Use.RECENT_CHATS: "purple",
}


class MemoryMap(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.card, self.system = Bar(), Bar()
        self._card_words, self._system_words = (
            Label(kind="quiet", wrap=True),
            Label(kind="quiet", wrap=True),
        )
        self._reasons = Label(wrap=True)
        self.setProperty("kind", "card")
        parts = (self._card_words, self.card, self._system_words, self.system, self._reasons)
        self.setLayout(
            column(Label(_("Where it goes"), "strong"), *parts, margins=(16, 14, 16, 14))
        )

    def show_plan(self, plan: Plan, hardware: Hardware) -> None:
        memory, line = plan.memory, plan.vram_line
        system = dict(memory.system)
        self.card.setVisible(bool(memory.card_total))
        self._card_words.setVisible(bool(memory.card_total))
        if memory.card_total:
            chat = _("First {pages} pages").format(pages=pages(line)) if line else _("This chat")
            self._fill(
                self.card,
                self._card_words,
                _("Graphics memory"),
                _parts(memory.card, chat),
                memory.card_total,
            )
        else:
            system = {use: system.get(use, 0) + memory.card.get(use, 0) for use in Use}
        parts = _parts(system, _("The rest") if line else _("This chat"))
        parts.append((_("Other programs"), hardware.ram_mib - hardware.ram_free_mib, "text"))
        self._fill(self.system, self._system_words, _("System memory"), parts, hardware.ram_mib)
        self._reasons.setText(" ".join(plan.reasons))

    def _fill(self, bar: Bar, words: Label, title: str, parts: list[Part], total: int) -> None:
        amounts = ", ".join(f"{label} {memory_text(mib)}" for label, mib, _colour in parts)
        words.setText(f"{title} · {memory_text(total)} · {amounts}")
        bar.show_parts(parts, total, amounts)


def _parts(uses: Mapping[Use, float], chat: str) -> list[Part]:
    labels = {
        Use.MODEL: _("Model"),
        Use.CHAT: chat,
        Use.PICTURES: _("Image reader"),
        Use.WORKING: _("Working"),
        Use.RECENT_CHATS: _("Recent chats, at most"),
    }
    return [(labels[use], uses[use], _COLOURS[use]) for use in Use if uses.get(use, 0) >= 1]
