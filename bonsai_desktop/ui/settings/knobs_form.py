"""Advanced: every knob of a launch, each Auto unless it is set."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLineEdit

from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import EFFORTS, SPECS, label_of, overruled
from bonsai_desktop.engine.planning.planner import kv_types_for
from bonsai_desktop.system.fields import switch
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import Choice, ElidedLabel, column, frame

CELL = 170
_LISTS = ("kv_type", "backend", "effort")
_WIDE = ("projector_file", "extra")


class KnobsForm(QFrame):
    def __init__(self, on_change: Callable[[str, str], None]) -> None:
        super().__init__()
        self.controls: dict[str, Choice | QLineEdit] = {}
        self._labels: dict[str, ElidedLabel] = {}
        self._cells: dict[str, QFrame] = {}
        self._shown: list[str] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(12)
        for knob in (knob for knob in SPECS if knob != "recipe"):
            self._labels[knob] = ElidedLabel(label_of(knob), "quiet")
            self.controls[knob] = _control(knob, functools.partial(on_change, knob))
            self._cells[knob] = frame(
                "", column(self._labels[knob], self.controls[knob], spacing=4)
            )
            self._cells[knob].setParent(self)

    def show_knobs(
        self, panel: Mapping[str, str], attempt: Attempt | None, backends: Sequence[str]
    ) -> None:
        """Without a plan, all are shown, so that the one in the way can be put right."""
        automatic, fixed = _automatic(attempt) if attempt else {}, overruled(os.environ)
        self._shown = [
            k for k in self.controls if not attempt or k in automatic or k in panel or k in fixed
        ]
        for knob, control in self.controls.items():
            value = os.environ[fixed[knob]] if knob in fixed else panel.get(knob, "")
            came_to = _word(automatic.get(knob, "")) if not value else ""
            auto = _("Auto ({value})").format(value=came_to) if came_to else _("Auto")
            if isinstance(control, QLineEdit):
                control.setPlaceholderText(auto)
                if control.text() != value:
                    control.setText(value)
            else:
                options = _options(knob, panel, attempt, backends)
                options += [(value, value)] * bool(
                    value and value not in (v for _label, v in options)
                )
                control.offer([(auto, ""), *options], value)
            control.setEnabled(knob not in fixed)
            by = _("{knob}: set by {variable}").format(
                knob=label_of(knob), variable=fixed.get(knob)
            )
            self._labels[knob].setText(by if knob in fixed else label_of(knob))
            self._cells[knob].setToolTip(by if knob in fixed else "")
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        columns, at = max(2, min(4, self.width() // theme.px(CELL))), 0
        for knob, cell in self._cells.items():
            self._grid.removeWidget(cell)
            cell.setVisible(knob in self._shown)
        for knob in sorted(self._shown, key=lambda knob: knob in _WIDE):
            span = columns if knob in _WIDE else 1
            at = -(-at // span) * span
            self._grid.addWidget(self._cells[knob], *divmod(at, columns), 1, span)
            at += span
        for index in range(4):
            self._grid.setColumnStretch(index, int(index < columns))


def _control(knob: str, on_change: Callable[[str], None]) -> Choice | QLineEdit:
    if knob in _LISTS or SPECS[knob][0] is switch:
        choice = Choice(label_of(knob))
        choice.activated.connect(lambda: on_change(choice.currentData()))
        return choice
    field = QLineEdit()
    field.setProperty("kind", "knob")
    field.setAccessibleName(label_of(knob))
    field.setMinimumWidth(80)
    field.textEdited.connect(on_change)
    return field


def _automatic(attempt: Attempt) -> dict[str, object]:
    plan = attempt.plan
    values: dict[str, object] = {
        "context": plan.context,
        "kv_type": plan.kv_type,
        "ram_budget": True,
    }
    values |= {"backend": attempt.route.backend, "projector_file": "", "extra": "", "threads": ""}
    if plan.sees:
        values["image_tokens"] = ""
    if plan.sees and plan.gpu_layers:
        values["projector_on_card"] = plan.projector_on_card
    if "reasoning_effort" in attempt.model.header.template:
        values["effort"] = "medium"
    return values | dict(plan.automatic)


def _options(
    knob: str, panel: Mapping[str, str], attempt: Attempt | None, backends: Sequence[str]
) -> list[tuple[str, object]]:
    """Only what would load."""
    if knob not in _LISTS:
        needed = knob == "flash_attention" and panel.get("kv_type", "f16") != "f16"
        return [(_word(True), "1")] if needed else [(_word(True), "1"), (_word(False), "0")]
    words = {"backend": backends, "effort": EFFORTS}.get(knob, ())
    if knob == "kv_type" and attempt:
        words = kv_types_for(
            attempt.model, attempt.route, flash_attention=panel.get("flash_attention") != "0"
        )
    return [(str(word), str(word)) for word in words]


def _word(value: object) -> str:
    if isinstance(value, bool):
        return _("on") if value else _("off")
    return f"{value:,}" if isinstance(value, int) else str(value)
