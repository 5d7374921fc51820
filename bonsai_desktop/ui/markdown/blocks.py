"""The pieces of a stretch of Markdown."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bonsai_desktop.ui.markdown import maths
from bonsai_desktop.ui.markdown.direction import has_right_to_left, reads_right_to_left
from bonsai_desktop.ui.markdown.highlight import highlighted, is_loaded, stretch_starts
from bonsai_desktop.ui.markdown.inline import runs_of
from bonsai_desktop.ui.markdown.pieces import (
    DONE,
    TO_DO,
    BegunList,
    Kind,
    Piece,
    Run,
    Runs,
    Style,
    prose,
)

_BULLETS = "•◦▪"
_MOST_COLUMNS = 64
# The side of a list is that of its first items, so that a long one can be finished in parts.
_ITEMS_THAT_DECIDE = 6
# The same for a table, its header included.
_ROWS_THAT_DECIDE = 7
_TASK = re.compile(r"\[([ xX])\](?:\s+|\Z)")

# Link references are off: a definition at the end would change text that is long drawn.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
_PARSER.enable("table").disable("reference").core.ruler.disable(["inline", "text_join"])
_PARSER.block.ruler.before("lheading", "formula", maths.block_rule, {"alt": ["paragraph"]})


def parse(source: str, env: dict[str, int] | None = None) -> list[Token]:
    hidden = maths.with_bars_hidden(source)
    tokens = _PARSER.parse(hidden, env)
    if maths.HIDDEN_BAR in hidden:
        for token in tokens:
            token.content = token.content.replace(maths.HIDDEN_BAR, "|")
    return tokens


def pieces_of(
    tokens: Sequence[Token], begun: BegunList | None = None, *, hurried: bool = False
) -> list[Piece]:
    """`begun` if the first block is the rest of a list. If `hurried`, code has no colours until
    its lexer is loaded.
    """
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    pieces: list[Piece] = []
    for start, end in itertools.pairwise([*starts, len(tokens)]):
        block = tokens[start:end]
        walked = _Walker(begun, hurried).walk(block)
        mirrored = begun.mirrored if begun else _is_mirrored(block)
        pieces += (piece._replace(mirrored=True) for piece in walked) if mirrored else walked
        begun = None
    return pieces


def finished_items(
    tokens: Sequence[Token], begun: BegunList | None, lines: Sequence[str]
) -> tuple[list[Piece], BegunList, int] | None:
    """Of one long list: all but the last item that begins in `lines`, and that item's line."""
    items = [(at, t.map[0]) for at, t in enumerate(tokens) if _opens_item(t) and t.map]
    items = [item for item in items if item[1] < len(lines)]
    # With nothing before it, an item with a bar in it could be read as a table's header.
    if len(items) <= _ITEMS_THAT_DECIDE or "|" in lines[items[-1][1]]:
        return None
    at, line = items[-1]
    before = begun or BegunList(int(tokens[0].attrs.get("start", 1)), _is_mirrored(tokens))
    after = before._replace(number=before.number + len(items) - 1)
    return pieces_of(tokens[:at], begun), after, line


def finished_lines(tokens: Sequence[Token]) -> tuple[list[Piece], range, int] | None:
    """Of one long code block or table: the pieces that can no longer change, the lines that must
    stand before the rest for it to be read alike, and the line at which that rest begins.
    """
    if not tokens or not (span := tokens[0].map):
        return None
    if tokens[0].type == "fence":
        if count := stretch_starts(tokens[0].content.split("\n")[:-1])[-1]:
            return pieces_of(tokens)[:count], range(span[0], span[0] + 1), span[0] + 1 + count
    elif tokens[0].type == "table_open" and span[1] - span[0] > 2 * _ROWS_THAT_DECIDE:
        # One line more than rows, for the dashes.
        return pieces_of(tokens)[:-1], range(span[0], span[0] + _ROWS_THAT_DECIDE + 1), span[1] - 1
    return None


def without_head(pieces: list[Piece]) -> list[Piece]:
    """Of a rest that was read behind the lines which `finished_lines` named."""
    if pieces and pieces[0].kind is Kind.CODE:
        return [pieces[0]._replace(first=False), *pieces[1:]]
    return pieces[_ROWS_THAT_DECIDE:]


def _opens_item(token: Token) -> bool:
    return token.level == 1 and token.type == "list_item_open"


def _is_mirrored(block: Sequence[Token]) -> bool:
    """A whole list, quote or table keeps to one side."""
    if block[0].type == "table_open":
        parts, most = [at for at, t in enumerate(block) if t.type == "tr_open"], _ROWS_THAT_DECIDE
    else:
        parts, most = [at for at, t in enumerate(block) if _opens_item(t)], _ITEMS_THAT_DECIDE
    deciding = block[: parts[most]] if len(parts) > most else block
    texts = [token.content for token in deciding if token.type == "inline"]
    if not any(map(has_right_to_left, texts)):
        return False
    return bool(reads_right_to_left(prose(runs_of(text)) for text in texts))


def _trimmed(runs: list[Run]) -> Runs:
    for at, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while runs and not strip(runs[at].text):
            del runs[at]
        if runs:
            runs[at] = runs[at]._replace(text=strip(runs[at].text))
    return tuple(runs)


@dataclass
class _List:
    # None for bullets.
    number: int | None
    items: int = 0


class _Walker:
    def __init__(self, begun: BegunList | None, hurried: bool) -> None:
        self._begun = begun
        self._hurried = hurried
        # None stands for a quote.
        self._containers: list[_List | None] = []
        self._marker = ""
        self._follows_item = False
        self._cells: list[Runs] = []
        self._alignments: list[str] = []
        self._in_header = False

    def walk(self, tokens: Sequence[Token]) -> Iterator[Piece]:
        for index, token in enumerate(tokens):
            if token.type == "inline":
                yield from self._inline(tokens[index - 1], token)
            elif token.type in ("fence", "code_block"):
                yield from self._code(token)
            elif token.type == "hr":
                yield from self._pending_marker()
                yield self._placed(Piece(Kind.RULE))
            elif token.tag in ("table", "thead", "tr"):
                yield from self._table(token)
            else:
                yield from self._container(token)

    def _inline(self, opener: Token, token: Token) -> Iterator[Piece]:
        if opener.tag in ("th", "td"):
            self._cells.append(runs_of(token.content, True))
            self._alignments.append(str(opener.attrGet("style") or "").partition(":")[2])
        elif opener.type == "heading_open":
            yield self._placed(
                Piece(Kind.HEADING, runs_of(token.content), level=int(opener.tag[1]))
            )
        else:
            yield from self._paragraph(token.content)

    def _paragraph(self, source: str) -> Iterator[Piece]:
        if self._marker and (task := _TASK.match(source)):
            box, source = TO_DO if task[1] == " " else DONE, source[task.end() :]
            if self._marker in _BULLETS:
                self._marker = box
            else:
                source = f"{box} {source}"
        runs = runs_of(source)
        if not any(Style.DISPLAYED in run.style for run in runs):
            yield self._placed(Piece(Kind.TEXT, runs, first=not self._follows_item))
            return
        for displayed, group in itertools.groupby(runs, lambda run: Style.DISPLAYED in run.style):
            if displayed:
                for run in group:
                    yield self._placed(Piece(Kind.FORMULA, (run,), first=not self._follows_item))
            elif text := _trimmed(list(group)):
                yield self._placed(Piece(Kind.TEXT, text, first=not self._follows_item))

    def _code(self, token: Token) -> Iterator[Piece]:
        yield from self._pending_marker()
        language = "".join(token.info.split()[:1])[:32]
        blank = self._placed(Piece(Kind.CODE, language=language))
        # Until a line has come, the language's name may be half written.
        if self._hurried and not (token.content and is_loaded(language)):
            language = ""
        for number, runs in enumerate(highlighted(token.content.removesuffix("\n"), language)):
            yield blank._replace(runs=runs, first=not number)

    def _table(self, token: Token) -> Iterator[Piece]:
        if token.type == "table_open":
            yield from self._pending_marker()
        elif token.tag == "thead":
            self._in_header = token.nesting > 0
        elif token.type == "tr_close":
            cells, alignments = self._cells, self._alignments[:_MOST_COLUMNS]
            if len(cells) > _MOST_COLUMNS:
                # Laying out hundreds of columns takes seconds, so the last takes all the rest.
                rest = cells[_MOST_COLUMNS - 1 :]
                cells[_MOST_COLUMNS - 1 :] = [tuple(r for cell in rest for r in (*cell, Run(" ")))]
            row = Piece(Kind.ROW, cells=tuple(cells), alignments=tuple(alignments))
            yield self._placed(row._replace(first=self._in_header))
            self._cells, self._alignments = [], []

    def _container(self, token: Token) -> Iterator[Piece]:
        if token.type == "blockquote_open":
            yield from self._pending_marker()
            self._containers.append(None)
        elif token.type.endswith("list_open"):
            yield from self._pending_marker()
            start = int(token.attrs.get("start", 1)) if token.tag == "ol" else None
            if self._begun and not self._containers:
                number = None if start is None else self._begun.number - 1
                self._containers.append(_List(number, items=1))
            else:
                self._containers.append(_List(start))
        elif token.type.endswith(("list_close", "blockquote_close")):
            self._containers.pop()
        elif token.type == "list_item_open":
            self._begin_item()
        elif token.type == "list_item_close":
            yield from self._pending_marker()

    def _begin_item(self) -> None:
        lists = [container for container in self._containers if container]
        current = lists[-1]
        bullet = _BULLETS[(len(lists) - 1) % len(_BULLETS)]
        self._marker = bullet if current.number is None else f"{current.number + current.items}."
        self._follows_item = bool(current.items) or len(lists) > 1
        current.items += 1

    def _pending_marker(self) -> Iterator[Piece]:
        """An item that does not begin with text still shows its bullet."""
        if self._marker:
            yield self._placed(Piece(Kind.TEXT, first=not self._follows_item))

    def _placed(self, piece: Piece) -> Piece:
        marker, self._marker, self._follows_item = self._marker, "", False
        quotes = tuple(level for level, kind in enumerate(self._containers) if kind is None)
        return piece._replace(depth=len(self._containers), quotes=quotes, marker=marker)
