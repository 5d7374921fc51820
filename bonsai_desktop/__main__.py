"""Entry point of `bonsai-desktop` and `python -m bonsai_desktop`."""

import sys


def main() -> int:
    from bonsai_desktop.system import workers

    if sys.argv[1:2] == [workers.FLAG]:
        return workers.serve(sys.argv[2], sys.argv[3:])

    from bonsai_desktop.ui.launch import launch

    return launch(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
