"""The folded lines around a reply's text: thoughts, what tools did, sources and summaries."""

import json
from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.chat.parts import Sources, Step, ToolResult
from bonsai_desktop.chat.reply.prompt import is_object
from bonsai_desktop.chat.reply.tool_calls import REPEATED
from bonsai_desktop.engine.events import ToolCall
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.common.widgets import Button, Label, column, fill, row

# A label lays out all its text at once.
SHOWN_OF_STEP = 4_000
LONGEST_TOOL_NAME, LONGEST_LINE = 40, 70

Line = tuple[str, str]


class Aside(QFrame):
    """A line that unfolds to a quiet text."""

    flipped = Signal()

    def __init__(self, *beside: QWidget) -> None:
        super().__init__()
        self.text = Label(kind="quiet", wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setContentsMargins(24, 0, 0, 0)
        self.text.hide()
        self._toggle = Button(_("Details"), self._flip, "quiet", "chevron-right")
        self.setLayout(column(row(self._toggle, *beside, None), self.text, spacing=4))

    def say(self, title: str, text: str) -> None:
        self.setVisible(bool(text))
        if text:
            self._toggle.set_label(title)
            self.text.setText("" if self.text.isHidden() else text.strip())

    def _flip(self) -> None:
        self.text.setVisible(self.text.isHidden())
        self._toggle.set_icon_name("chevron-right" if self.text.isHidden() else "chevron-down")
        self.flipped.emit()


class Asides(QFrame):
    """Several, one below the other. It takes no room while there are none."""

    flipped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Aside] = []
        self._column = column(spacing=0)
        self.setLayout(self._column)
        self.hide()

    def say(self, lines: Sequence[Line]) -> None:
        for _line in lines[len(self.lines) :]:
            self.lines.append(aside := Aside())
            aside.flipped.connect(self.flipped)
            fill(self._column, aside)
        for aside, (title, text) in zip(self.lines, lines, strict=False):
            aside.say(title, text)
        self.setVisible(bool(lines))


def tool_lines(steps: Sequence[Step]) -> Iterator[Line]:
    results = {s.part.call_id: s.part for s in steps if isinstance(s.part, ToolResult)}
    for call in (step.part for step in steps if isinstance(step.part, ToolCall)):
        result, name = results.get(call.id), " ".join(call.name.split())[:LONGEST_TOOL_NAME]
        plain = _("Used {tool}").format(tool=name) if result else _("A step that is not done yet")
        answer = _("Result:") + f"\n{_cut(result.text)}" if result else ""
        said = [_cut(_as_written(call.arguments)) or name or "{}", answer]
        line = " ".join(result.line.split())[:LONGEST_LINE] if result else ""
        yield line or plain, "\n\n".join(filter(None, said))


def remarks_on(steps: Sequence[Step]) -> str:
    results = [step.part for step in steps if isinstance(step.part, ToolResult)]
    remarks = [result.remark for result in results if result.remark]
    # A small model then makes a number up.
    if results and all(r.text.startswith("Error:") or r.text == REPEATED for r in results):
        remarks.append(_("No step has worked, so figures in this reply may be guesses."))
    return _cut(" ".join(dict.fromkeys(remarks)))


def _as_written(arguments: str) -> str:
    """Code reads badly inside JSON."""
    if not is_object(arguments):
        return arguments
    named = json.loads(arguments).items()
    return "\n".join(str(v) if k in ("code", "query") else f"{k}: {v}" for k, v in named)


def source_lines(steps: Sequence[Step]) -> Iterator[Line]:
    if sources := [
        source
        for step in steps
        if isinstance(step.part, Sources) and not step.part.coverage
        for source in step.part.sources
        if not (source.address or source.sha256)
    ]:
        title = ngettext("{count} source", "{count} sources", len(sources))
        said = (f"{' · '.join(filter(None, (s.title, s.place)))}\n{s.excerpt}" for s in sources)
        yield title.format(count=len(sources)), _cut("\n\n".join(map(str.strip, said)))


def _cut(text: str) -> str:
    return text[:SHOWN_OF_STEP] + "…" * (len(text) > SHOWN_OF_STEP)
