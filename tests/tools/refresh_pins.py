"""`python dev.py pins [FILE]`: adds the hashes that GitHub states today to engine-pins.json.

Earlier hashes stay, since a mirror may still hold the archive that they belong to.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from bonsai_desktop.engine.builds import installer, published
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.resources import resource


def refresh(path):
    before, after = json.loads(path.read_bytes()), {}
    builds = [build for build in published.all_builds() if build.archives]
    for release in dict.fromkeys(build.release for build in builds):
        current = installer.current_pins(release)
        names = {a.name for build in builds if build.release == release for a in build.archives}
        for name in sorted(names):
            pins = before.get(release.tag, {}).get(name, [])
            if name not in current:
                print(f"not in the release: {name}")
            elif (pin := asdict(current[name])) not in pins:
                # The same hash, pinned before its size was known, is not a second archive.
                pins = [known for known in pins if known != pin | {"size": 0}]
                print(f"{'REPLACED' if pins else 'new'}: {name} {pin['sha256']}")
                pins = [pin, *pins]
            if pins:
                after.setdefault(release.tag, {})[name] = pins
    path.write_text(json.dumps(after, indent=1, sort_keys=True) + "\n", newline="\n")


if __name__ == "__main__":
    try:
        refresh(Path(sys.argv[1]) if sys.argv[1:] else resource("engine-pins.json"))
    except BonsaiError as problem:
        sys.exit(f"{problem} Nothing was changed.")
