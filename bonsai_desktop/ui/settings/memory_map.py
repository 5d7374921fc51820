"""Where the memory goes."""

from collections.abc import Mapping

from PySide6.QtWidgets import QFrame, QGridLayout

from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.planning.plan import MemoryUse, Plan
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.units import memory_text, pages
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import ElidedLabel, Label, clear, column, row
from bonsai_desktop.ui.settings.bars import Bar, Part

_COLOURS = {
    MemoryUse.MODEL: "accent",
    MemoryUse.CHAT: "blue",
    MemoryUse.PICTURES: "warning",
    MemoryUse.WORKING: "quiet",
    MemoryUse.RECENT_CHATS: "purple",
}


class _Gauge(QFrame):
    """One kind of memory: a title, a bar, and a key to its colours."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.bar = Bar()
        self._title, self._words, self._key = title, Label(kind="quiet"), QGridLayout()
        self.setLayout(column(self._words, self.bar, self._key, spacing=6))

    def show_parts(self, parts: list[Part], total: int) -> None:
        amounts = [f"{label} · {memory_text(mib)}" for label, mib, _colour in parts]
        self._words.setText(f"{self._title} · {memory_text(total)}")
        self.bar.show_parts(parts, total, ", ".join(amounts))
        clear(self._key)
        columns = 1 + sum(self.window().width() > theme.px(width) for width in (720, 900))
        for index, (amount, part) in enumerate(zip(amounts, parts, strict=True)):
            swatch = Bar()
            swatch.setFixedSize(10, 10)
            swatch.show_parts([("", 1, part[2])], 1, amount)
            entry = row(swatch, ElidedLabel(amount, "quiet"), None, spacing=6)
            self._key.addLayout(entry, *divmod(index, columns))


class MemoryMap(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.card, self.system = _Gauge(_("Graphics memory")), _Gauge(_("RAM"))
        self._reasons = Label(wrap=True)
        self.setProperty("kind", "card")
        parts = (Label(_("Where it goes"), "strong"), self.card, self.system, self._reasons)
        self.setLayout(column(*parts, spacing=10, margins=(16, 14, 16, 14)))

    def show_plan(self, plan: Plan, hardware: Hardware) -> None:
        memory, line = plan.memory, plan.vram_line
        self.card.setVisible(bool(memory.card_total))
        if memory.card_total:
            chat = _("First {pages} pages").format(pages=pages(line)) if line else _("This chat")
            self.card.show_parts(_parts(memory.card, chat), memory.card_total)
        parts = _parts(memory.system, _("The rest") if line else _("This chat"))
        parts.append((_("Other programs"), hardware.ram_mib - hardware.ram_free_mib, "unrelated"))
        self.system.show_parts(parts, hardware.ram_mib)
        self._reasons.setText(" ".join(plan.reasons))


def _parts(uses: Mapping[MemoryUse, float], chat: str) -> list[Part]:
    labels = {
        MemoryUse.MODEL: _("Loaded model"),
        MemoryUse.CHAT: chat,
        MemoryUse.PICTURES: _("Image reader"),
        MemoryUse.WORKING: pgettext("RAM that the engine works in", "Working"),
        MemoryUse.RECENT_CHATS: _("Room for recent chats"),
    }
    return [(labels[use], uses[use], _COLOURS[use]) for use in MemoryUse if uses.get(use, 0) >= 1]
