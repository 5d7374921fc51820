"""Calculates with Python in a sandbox that has no network, and no files but the chat's."""

import re
from collections.abc import Sequence

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.calculating import charting
from bonsai_desktop.tools.calculating.catalogue import NamedTable, listed, named_tables, rows_of
from bonsai_desktop.tools.calculating.jobs import MODULES, Job, Limits, shortened
from bonsai_desktop.tools.calculating.running import calculated, columns_of, outcome_of, unfenced
from bonsai_desktop.tools.tool import Arguments, Outcome, Surroundings, Tool, ToolError, strings

LIMITS = Limits()
_PART = "The sandbox has only part of Python"
_ADVICE = {
    "ModuleNotFoundError": f"The sandbox has only these modules: {MODULES}.",
    "ImportError": f"{_PART}. Work that out in plain code.",
    "AttributeError": f"{_PART}. If the name is right, work it out in plain code.",
    "NotImplementedError": f"{_PART}. Write it without that: lists for yield, pop() for del.",
    "NameError": "Each run starts afresh: import and define all that it uses.",
    "TimeoutError": "That is the time limit. Find a quicker way.",
    "MemoryError": "That is the memory limit. Use a loop: a generator expression is built whole.",
}
_ERROR = re.compile(r"^(\w+Error)\b", re.MULTILINE)


class RunPython(Tool):
    name = "run_python"
    description = (
        "Calculate exactly with Python. Returns what is printed and the last expression. "
        f"open(name) reads an attached file. The only modules: {MODULES}."
    )
    parameters = strings(code="The code")
    repeatable = True

    def doing(self, arguments: Arguments) -> str:
        return _("Calculating…")

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        code = unfenced(arguments["code"])
        # Plain arithmetic need not wait for large files to be handed over.
        reads = re.search(r"open|pathlib|\bos\b", code)
        tables = await named_tables(chat.documents, chat.files) if reads else []
        table_files = _table_files(tables)
        texts = await _text_files(chat, table_files) if reads else {}
        job = Job(code, LIMITS, columns_of(tables), table_files, texts, charting.MOST_LABELS + 1)
        result = await calculated("python_worker", job, await rows_of(tables, chat.files))
        if result.failed:
            advice = _advice(result.text, [*table_files, *texts], tables)
            raise ToolError(shortened(f"{result.text}\n{advice}".strip(), LIMITS.characters))
        if not result.text:
            raise ToolError("Nothing was printed. Print the result.")
        return outcome_of(result, arguments, tables)


def _table_files(tables: Sequence[NamedTable]) -> dict[str, str]:
    """A file with one table also has it under its own name."""
    hashes = [each.document.sha256 for each in tables]
    alone = [each for each in tables if hashes.count(each.document.sha256) == 1]
    own = {_file_name(each.document.name): each.name for each in alone}
    return own | {f"{each.name}.csv": each.name for each in tables}


async def _text_files(chat: Surroundings, taken: dict[str, str]) -> dict[str, str]:
    """Only the pages that the person chose. Of two with one name, the later counts."""
    texts = {}
    for name, document in {_file_name(each.name): each for each in chat.documents}.items():
        if document.is_document and name not in taken:
            pages = await chat.files.pages(document)
            chosen = document.chosen_among(len(pages))
            texts[name] = "".join(pages[chosen.start - 1 : chosen.stop - 1])
    return texts


def _file_name(name: str) -> str:
    return re.sub(r"[/\0]|^\.*$", "_", name)


def _advice(output: str, files: Sequence[str], tables: Sequence[NamedTable]) -> str:
    error = "".join(_ERROR.findall(output)[-1:])
    if error == "FileNotFoundError":
        return f"The files are: {', '.join(files)}" if files else "No file is attached."
    if error == "KeyError" and tables:
        return f"The tables' columns are: {listed(tables)}"
    return _ADVICE.get(error, "")
