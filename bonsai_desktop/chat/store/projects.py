"""The statements that read or write projects. Run them through `Database.run`."""

import json
from dataclasses import asdict, replace
from sqlite3 import Connection

from bonsai_desktop.chat.records import Project
from bonsai_desktop.documents.attachment import Attachment


def list_projects(db: Connection) -> list[Project]:
    """The oldest first, and deleted ones too."""
    projects = []
    for row in db.execute("SELECT * FROM projects ORDER BY created").fetchall():
        project = Project(row["id"], row["title"], row["created"], row["instructions"])
        project.archived, project.deleted = bool(row["archived"]), row["deleted"]
        project.folders = tuple(map(str, json.loads(row["folders"])))
        files = db.execute(
            "SELECT facts FROM attachments WHERE project_id = ? ORDER BY id", [project.id]
        )
        project.files = tuple(Attachment.from_dict(json.loads(facts)) for (facts,) in files)
        projects.append(project)
    return projects


def save(db: Connection, project: Project) -> None:
    db.execute("DELETE FROM attachments WHERE project_id = ?", [project.id])
    db.execute(
        """INSERT OR REPLACE INTO projects
           VALUES (:id, :title, :instructions, :created, :archived, :deleted, :folders)""",
        asdict(replace(project, files=())) | {"folders": json.dumps(project.folders)},
    )
    db.executemany(
        "INSERT INTO attachments VALUES (NULL, NULL, NULL, ?, ?, ?)",
        [(file.sha256, json.dumps(asdict(file)), project.id) for file in project.files],
    )


def merge(db: Connection, incoming: Project) -> None:
    """From a backup. One that is here keeps what it has, and gains what it lacks."""
    own = next((p for p in list_projects(db) if p.id == incoming.id), incoming)
    names = {file.name for file in own.files}
    own.files += tuple(file for file in incoming.files if file.name not in names)
    own.folders = tuple(dict.fromkeys(own.folders + incoming.folders))
    own.instructions, own.deleted = own.instructions or incoming.instructions, 0.0
    save(db, own)


def purge(db: Connection, project_id: str) -> None:
    """Its chats stay, outside any project."""
    db.execute("DELETE FROM projects WHERE id = ?", [project_id])
    db.execute("UPDATE chats SET project = '' WHERE project = ?", [project_id])
    db.commit()
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
