"""Indexes and searches as a chat does, with no window.

As a program it does so for one folder, so that its memory is its own:
python -m benchmarks.searching HOME FOLDER QUESTION...
"""

import asyncio
import json
import resource
import sys
import time
from pathlib import Path

from bonsai_desktop.chat.sources import finder
from bonsai_desktop.chat.sources.delivery import FEWEST_PASSAGES
from bonsai_desktop.chat.sources.material import Material
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.folder import Folder
from bonsai_desktop.documents.index.index_file import IndexFile
from bonsai_desktop.system.home import Home

ROOM = 4_000


async def indexed(home, path):
    """That folder, as the arguments of `Material.of`."""
    folder = Folder(path, IndexFile(home.folder_indexes / f"{path.name}.db"), home.root)
    await folder.catch_up(None)
    assert folder.files and not folder.problems, folder.problems
    return Attachments(home), [], [folder]


async def found(shared, question, meaning=None):
    """The steps of `Researcher`, which itself needs a chat and a model."""
    named = finder.narrowed(await Material.of(*shared), question, by_any_name=False)
    await named.coverage()
    query = finder.query_for(question, [])
    if meaning:
        query = await meaning.added_to(query, question)
        assert query.vector, meaning.problem
    return await finder.find(named, question, query, FEWEST_PASSAGES, ROOM)


def _processor_seconds():
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + workers.ru_utime + workers.ru_stime


async def _measure(root, path, *questions):
    (home := Home.at(Path(root))).create()
    began = _processor_seconds()
    shared = await indexed(home, Path(path))
    ready = _processor_seconds()
    for question in questions:
        assert await found(shared, question)
    search = 1000 * (_processor_seconds() - ready) / len(questions)
    return {"indexing": ready - began, "search": search}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_measure(*sys.argv[1:]))))
