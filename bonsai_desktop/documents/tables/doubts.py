"""The words for how a table was read, where it could have been read in another way."""

from collections.abc import Callable, Iterable

from bonsai_desktop.documents.tables.table import Cause, Column, Doubt, Table

Translate = Callable[[str], str]


def explained(table: Table, columns: Iterable[Column], translate: Translate = str) -> list[str]:
    """A sentence for each doubt about the table and those columns. A model gets them in English."""
    doubts = [("", doubt) for doubt in table.doubts]
    doubts += [(column.heading, doubt) for column in columns for doubt in column.doubts]
    return [_sentence(heading, doubt, translate) for heading, doubt in doubts]


def _sentence(column: str, doubt: Doubt, _: Translate) -> str:
    words = {
        Cause.SPELLING: _("In “{column}”, {example} was read as {read_as}."),
        Cause.DAY_FIRST: _("In “{column}”, {example} was read with the day first, as {read_as}."),
        Cause.MONTH_FIRST: _(
            "In “{column}”, {example} was read with the month first, as {read_as}."
        ),
        Cause.NO_NUMBER: _(
            "In “{column}”, cells with no number count as empty: {cells:,}, such as “{example}”."
        ),
        Cause.NO_DATE: _(
            "In “{column}”, cells with no date count as empty: {cells:,}, such as “{example}”."
        ),
        Cause.UNITS: _("“{column}” mixes units ({example}), which were not converted."),
        Cause.STRUCK: _("Rows with struck-out cells count too: {cells:,}."),
        Cause.HIDDEN_ROWS: _("Hidden rows count too: {cells:,}."),
        Cause.LONG_ROWS: _(
            "Rows with more values than headings may have them in the wrong columns: "
            "{cells:,}, such as “{example}”."
        ),
        Cause.OPEN_QUOTE: _("A quotation mark is out of place, so each line was read as one row."),
        Cause.NO_HEADINGS: _("No headings were found, so the first row counts as data."),
        Cause.TOTAL_LEFT_OUT: _(
            "The row “{example}” was left out as a total, though it is not the sum of the others."
        ),
        Cause.TOTAL_COUNTED: _(
            "The row “{example}” counts like any other, since it is not the sum of the others."
        ),
    }
    return words[doubt.cause].format(column=column, **doubt._asdict())
