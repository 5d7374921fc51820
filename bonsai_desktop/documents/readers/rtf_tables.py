"""RTF has rows but no tables: the columns follow from where each cell ends."""

from bisect import bisect_right
from dataclasses import dataclass, field

from bonsai_desktop.documents.readers.document import Cell, table
from bonsai_desktop.documents.readers.headings import MERGED_ABOVE, covered
from bonsai_desktop.documents.readers.rtf_syntax import Word

WORDS = {"trowd", "trleft", "cellx", "clvmrg", "clmrg"}
# In twentieths of a point. Edges as near as this are one.
_NEAR = 120


@dataclass
class _Row:
    edges: list[int] = field(default_factory=lambda: [0])
    # The cells that are merged with the one above, and with the one before.
    upward: set[int] = field(default_factory=set)
    leftward: set[int] = field(default_factory=set)


class Table:
    """A row's layout may come before or after its cells, and holds until the next one."""

    def __init__(self) -> None:
        self.cells: list[str] = []
        self._layout = _Row()
        self._rows: list[tuple[list[str], _Row]] = []

    def lay_out(self, word: Word) -> None:
        row = self._layout
        match word.name:
            case "trowd":
                self._layout = _Row()
            case "trleft":
                row.edges[0] = word.value
            case "cellx":
                row.edges.append(word.value)
            case _:
                (row.upward if word.name == "clvmrg" else row.leftward).add(len(row.edges) - 1)

    def end_row(self) -> None:
        if self.cells:
            self._rows.append((self.cells, self._layout))
        self.cells = []

    def take(self) -> str:
        """The rows so far."""
        self.end_row()
        rows, self._rows = self._rows, []
        if not rows:
            return ""
        grid: list[int] = []
        for edge in sorted({edge for _texts, row in rows for edge in row.edges}):
            if not grid or edge - grid[-1] > _NEAR:
                grid.append(edge)
        even = len({len(texts) for texts, _row in rows}) == 1
        above: dict[int, str] = {}
        lines = []
        for texts, row in rows:
            columns = [bisect_right(grid, edge) - 1 for edge in row.edges]
            if even or len(columns) <= len(texts) or sorted({*columns}) != columns:
                columns = list(range(len(texts) + 1))
            line = [Cell("")] * columns[0]
            for at, text in enumerate(texts):
                start, width = columns[at], columns[at + 1] - columns[at]
                upper = above.get(start, "") if at in row.upward else ""
                above[start] = text or covered(upper, MERGED_ABOVE, not start)
                if at in row.leftward and at and not text:
                    line[-1] = Cell(line[-1].text, line[-1].columns + width)
                else:
                    line.append(Cell(above[start], width))
            lines.append(line)
        return "\n" + table(lines)
