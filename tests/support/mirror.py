"""Serves engine archives from the local server, pinned in place of the real ones."""

import io
import json
import tarfile
from dataclasses import asdict, replace

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.builds.published import Archive, Needs
from tests.support.web import pin_of


def tarball(folder):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(folder, "llama-release")
    return data.getvalue()


def publish(web, monkeypatch, content, target="ubuntu-x64", last_resort=False):
    """Makes this the one build on offer, whatever the computer. Returns it and its path."""
    build = next(build for build in published.all_builds() if build.target == target)
    name = build.archives[0].name
    build = replace(build, archives=(Archive(name, (pin_of(content),)),), needs=Needs())
    others = [published.by_id("conda-forge-cpu")] if last_resort else []
    monkeypatch.setattr(published, "all_builds", lambda: (build, *others))
    path = f"/engines/{build.release.tag}/{name}"
    web.files[path] = content
    return build, path


def list_release(web, tag, contents):
    """As GitHub's release API does."""
    pins = {name: asdict(pin_of(content)) for name, content in contents.items()}
    assets = [
        {"name": n, "size": p["size"], "digest": f"sha256:{p['sha256']}"} for n, p in pins.items()
    ]
    assets.append({"name": "old.zip", "size": 1, "digest": None})
    web.files[f"/engines/{tag}/release.json"] = json.dumps({"assets": assets}).encode()
