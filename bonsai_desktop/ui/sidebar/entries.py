"""The rows of the sidebar's list: projects with their chats, then the other chats by day."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from bonsai_desktop.chat.records import PROJECT, Chat, Project
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.system.i18n import _

ARCHIVE = "archive"


@dataclass(frozen=True)
class Fold:
    """A project's row, or that of all archived ones."""

    # For a project, that of its new chat.
    id: str
    title: str
    is_open: bool
    project: Project | None = None


# A text is a heading.
Entry = Chat | Hit | Fold | str


def with_projects(
    chats: Sequence[Chat], projects: Sequence[Project], unfolded: Collection[str]
) -> list[Entry]:
    """`chats` are the newest first."""
    members, known = defaultdict[str, list[Chat]](list), {project.id for project in projects}
    for chat in chats:
        members[chat.project if chat.project in known else ""].append(chat)

    def rows(of: Callable[[Project], bool]) -> list[Entry]:
        entries: list[Entry] = []
        for project in filter(of, projects):
            is_open = PROJECT + project.id in unfolded
            entries.append(Fold(PROJECT + project.id, project.title, is_open, project))
            entries += sorted(members[project.id], key=lambda chat: not chat.pinned) * is_open
        return entries

    entries = rows(lambda project: not project.archived)
    if archived := rows(lambda project: project.archived):
        entries += [
            Fold(ARCHIVE, _("Archived"), ARCHIVE in unfolded),
            *archived * (ARCHIVE in unfolded),
        ]
    return entries + grouped(members[""])


def grouped(chats: Sequence[Chat]) -> list[Entry]:
    """`chats` are the newest first."""
    midnight = datetime.datetime.combine(datetime.date.today(), datetime.time())
    ages = {0: _("Today"), 1: _("Yesterday"), 7: _("Previous 7 days"), 30: _("Previous 30 days")}
    starts = [
        ((midnight - datetime.timedelta(days)).timestamp(), name) for days, name in ages.items()
    ]
    temporary, pinned, earlier = _("Temporary"), _("Pinned"), _("Earlier")
    groups: dict[str, list[Chat]] = {
        name: [] for name in (temporary, pinned, *ages.values(), earlier)
    }
    for chat in chats:
        while starts and chat.updated < starts[0][0]:
            del starts[0]
        by_age = starts[0][1] if starts else earlier
        groups[temporary if chat.temporary else pinned if chat.pinned else by_age].append(chat)
    entries: list[Entry] = []
    for name, members in groups.items():
        entries += [name, *members] if members else []
    return entries
