name: Tests

on:
  push:
    branches: ["**"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-latest, macos-15, ubuntu-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: "1"
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Keep the engine and the sample models between runs
        uses: actions/cache@v5
        with:
          path: ~/.cache/bonsai-desktop-dev
          key: dev-${{ matrix.runner }}-${{ hashFiles('tests/tools/*.py') }}
      - name: Install what Qt and the tests need
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes libegl1 libgl1 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 \
            libxcb-keysyms1 libxcb-randr0 libxcb-shape0 libxcb-sync1 libxcb-xfixes0 \
            libxkbcommon-x11-0 fonts-dejavu-core xvfb xauth xdotool \
            libpulse0 libva2 libva-drm2 espeak-ng pulseaudio pulseaudio-utils
      - run: python dev.py test
