"""Answers a question about the attached sheets with one SQL query."""

import asyncio
from collections.abc import Sequence
from itertools import groupby

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.calculating import charting
from bonsai_desktop.tools.calculating.catalogue import described, listed, named_tables, rows_of
from bonsai_desktop.tools.calculating.jobs import Job, Limits, shortened
from bonsai_desktop.tools.calculating.running import calculated, columns_of, outcome_of, unfenced
from bonsai_desktop.tools.tool import Arguments, Outcome, Surroundings, Tool, ToolError, strings

LIMITS = Limits()
# SQLite's own limit.
MOST_COLUMNS = 2_000


class RunSql(Tool):
    name = "run_sql"
    description = (
        "Run one SQLite SELECT over all rows of the attached tables. "
        "It also has median() and stdev(), and 7/2 is 3.5."
    )
    parameters = strings(query="The query")
    repeatable = True

    def doing(self, arguments: Arguments) -> str:
        return _("Calculating…")

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        query = unfenced(arguments["query"])
        tables = await named_tables(chat.documents, chat.files)
        # Loading takes most of the time, so only those that the query can mean.
        wanted = [each for each in tables if each.name in query.lower()]
        if "sqlite_" in query.lower():
            wanted = tables
        if wide := [each.name for each in wanted if len(each.table.columns) > MOST_COLUMNS]:
            raise ToolError(f"{wide[0]} has too many columns for SQL. Use run_python.")
        job = Job(query, LIMITS, columns_of(wanted), data_rows=charting.MOST_LABELS + 1)
        result = await calculated("sql_worker", job, await rows_of(wanted, chat.files))
        if result.failed:
            known = listed(tables if "no such table" in result.text else wanted or tables)
            advice = f"Tables: {known}" if tables else "No table is attached to this chat."
            raise ToolError(shortened(f"{result.text}\n{advice}", LIMITS.characters))
        return outcome_of(result, arguments, tables)


async def describe_tables(documents: Sequence[Attachment], files: Attachments) -> dict[str, str]:
    """By hash, what a model is told beside each document that has tables."""
    by_hash = groupby(await named_tables(documents, files), lambda each: each.document.sha256)
    return await asyncio.to_thread(lambda: {sha: described([*tables]) for sha, tables in by_hash})
