"""The pieces of a stretch of Markdown."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it.token import Token

from bonsai_desktop.markdown.block_rules import PARSER
from bonsai_desktop.markdown.direction import has_right_to_left, reads_right_to_left
from bonsai_desktop.markdown.fences import DEPENDENT
from bonsai_desktop.markdown.highlight import highlighted, is_loaded, language_in, stretch_starts
from bonsai_desktop.markdown.inline import runs_of
from bonsai_desktop.markdown.pieces import (
    BULLETS,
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

# The side of a list is that of its first items, so that a long one can be finished in parts.
_ITEMS_THAT_DECIDE = 6
# The same for a table, its header included.
_ROWS_THAT_DECIDE = 7
_TASK = re.compile(r"\[([ xX])\](?:\s+|\Z)")


def parse(source: str, env: dict[str, int] | None = None) -> list[Token]:
    return PARSER.parse(source, env)


def pieces_of(
    tokens: Sequence[Token],
    begun: BegunList | None = None,
    *,
    hurried: bool = False,
    coloured: bool = True,
) -> list[Piece]:
    """`begun` if the first block is the rest of a list. If `hurried`, code has no colours until
    its lexer is loaded.
    """
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    pieces: list[Piece] = []
    for start, end in itertools.pairwise([*starts, len(tokens)]):
        block = tokens[start:end]
        walked = _Walker(begun, hurried, coloured).walk(block)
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
    numbering = _List(begun)
    numbers = [numbering.number(tokens[index].info or "1") for index, _line in items]
    after = BegunList(int(numbers[-1]), begun.mirrored if begun else _is_mirrored(tokens))
    return pieces_of(tokens[:at], begun), after, line


def finished_lines(tokens: Sequence[Token]) -> tuple[list[Piece], range, int] | None:
    """Of one long code block or table: the pieces that can no longer change, the lines that must
    stand before the rest for it to be read alike, and the line at which that rest begins.
    """
    if not tokens or not (span := tokens[0].map):
        return None
    if tokens[0].type == "fence":
        starts = set(stretch_starts(tokens[0].content.split("\n")[:-1]))
        if count := max(starts.difference(tokens[0].meta.get(DEPENDENT, ())), default=0):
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
    begun: BegunList | None = None
    # The last item's number as it was written and as it is shown, or its bullet.
    written: str = ""
    shown: str = ""

    def number(self, written: str) -> str:
        """The next item's. It is as written, unless each item is written as 1."""
        if self.begun and not self.shown:
            self.shown = str(self.begun.number) if written == "1" else written
        else:
            self.shown = str(int(self.shown) + 1) if written == self.written == "1" else written
        self.written = written
        return self.shown


class _Walker:
    def __init__(self, begun: BegunList | None, hurried: bool, coloured: bool) -> None:
        self._begun = begun
        self._hurried = hurried
        self._coloured = coloured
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
            elif token.tag in ("table", "tr"):
                yield from self._table(token)
            else:
                yield from self._container(token)

    def _inline(self, opener: Token, token: Token) -> Iterator[Piece]:
        if token.tag in ("th", "td"):
            self._cells.append(runs_of(token.content, True))
            self._alignments.append(token.info)
            self._in_header = token.tag == "th"
        elif opener.type == "heading_open":
            yield self._placed(
                Piece(Kind.HEADING, runs_of(token.content), level=int(opener.tag[1]))
            )
        else:
            yield from self._paragraph(token.content)

    def _paragraph(self, source: str) -> Iterator[Piece]:
        if self._marker and (task := _TASK.match(source)):
            box, source = TO_DO if task[1] == " " else DONE, source[task.end() :]
            if not self._marker[0].isdigit():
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
        blank = self._placed(Piece(Kind.CODE, language=token.info.strip()))
        language = language_in(token.info) if self._coloured else ""
        # Until a line has come, the language's name may be half written.
        if self._hurried and not (token.content and is_loaded(language)):
            language = ""
        for number, runs in enumerate(highlighted(token.content.removesuffix("\n"), language)):
            yield blank._replace(runs=runs, first=not number)

    def _table(self, token: Token) -> Iterator[Piece]:
        if token.type == "table_open":
            yield from self._pending_marker()
        elif token.type == "tr_close":
            row = Piece(Kind.ROW, cells=tuple(self._cells), alignments=tuple(self._alignments))
            yield self._placed(row._replace(first=self._in_header))
            self._cells, self._alignments = [], []

    def _container(self, token: Token) -> Iterator[Piece]:
        if token.type == "blockquote_open":
            yield from self._pending_marker()
            self._containers.append(None)
        elif token.type.endswith("list_open"):
            yield from self._pending_marker()
            self._containers.append(_List(None if self._containers else self._begun))
        elif token.type.endswith(("list_close", "blockquote_close")):
            self._containers.pop()
        elif token.type == "list_item_open":
            self._begin_item(token)
        elif token.type == "list_item_close":
            yield from self._pending_marker()

    def _begin_item(self, token: Token) -> None:
        lists = [container for container in self._containers if container]
        current = lists[-1]
        self._follows_item = bool(current.shown or current.begun) or len(lists) > 1
        if token.info:
            self._marker = f"{current.number(token.info)}."
        else:
            # A plus may be a sum's, or stand for an advantage.
            bullet = "+" if token.markup == "+" else BULLETS[(len(lists) - 1) % len(BULLETS)]
            self._marker = current.shown = bullet

    def _pending_marker(self) -> Iterator[Piece]:
        """An item that does not begin with text still shows its bullet."""
        if self._marker:
            yield self._placed(Piece(Kind.TEXT, first=not self._follows_item))

    def _placed(self, piece: Piece) -> Piece:
        marker, self._marker, self._follows_item = self._marker, "", False
        quotes = tuple(level for level, kind in enumerate(self._containers) if kind is None)
        digits = tuple(
            level for level, kind in enumerate(self._containers) if kind for _ in kind.shown[2:]
        )
        return piece._replace(
            depth=len(self._containers), quotes=quotes, marker=marker, digits=digits
        )
