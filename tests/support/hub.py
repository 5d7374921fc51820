"""Makes the local server speak Hugging Face's protocol."""

import json
import time

from bonsai_desktop.models import catalogue
from tests.support.web import pin_of
from tests.tools import cache

COMMIT = "c" * 40


def as_json(value):
    return lambda request: (200, {"Content-Type": "application/json"}, json.dumps(value).encode())


class LocalHub:
    """Like the real one, it redirects a download to a signed address on another host."""

    def __init__(self, web):
        self.web, self._trees = web, {}
        self.storage = web.url.replace("127.0.0.1", "localhost")

    def add(self, repo, name, content, revision="main"):
        """Returns the path on the storage host, for which faults can be set."""
        pin = pin_of(content)
        stored, commit = f"/storage/{pin.sha256}", COMMIT if revision == "main" else revision
        self.web.files[stored] = content

        def resolve(request):
            headers = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{pin.sha256}"'}
            location = f"{self.storage}{stored}?signed={time.monotonic()}"
            return 302, headers | {"X-Linked-Size": pin.size, "Location": location}, b""

        for spelling in (revision, commit):
            self.web.routes[f"/{repo}/resolve/{spelling}/{name}"] = resolve
        lfs = {"oid": pin.sha256, "size": pin.size, "pointerSize": 1}
        tree = self._trees.setdefault(repo, [])
        tree.append({"type": "file", "path": name, "size": pin.size, "oid": "0", "lfs": lfs})
        self.web.routes[f"/api/models/{repo}/tree/main"] = as_json(tree)
        self.web.routes["/api/models"] = as_json(
            [{"id": r, "downloads": 1234} for r in self._trees]
        )
        return stored

    def add_samples_as(self, name, samples):
        """The sample vision model, under every file name of a catalogue model."""
        entry = catalogue.named(name)
        files = [(variant.file, cache.VISION) for variant in entry.variants]
        for file, sample in [*files, (entry.projector, cache.PROJECTOR)]:
            self.add(file.repo, file.name, samples / sample, file.revision)
