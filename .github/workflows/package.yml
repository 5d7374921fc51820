name: Build and try one package

on:
  workflow_call:
    inputs:
      target: { type: string, required: true }
      runner: { type: string, required: true }
      container: { type: string, default: "" }
      artifact: { type: string, required: true }
      minutes: { type: number, default: 90 }
    secrets:
      WINDOWS_CERTIFICATE: { required: false }
      WINDOWS_CERTIFICATE_PASSWORD: { required: false }
      MACOS_CERTIFICATE: { required: false }
      MACOS_CERTIFICATE_PASSWORD: { required: false }
      APPLE_ID: { required: false }
      APPLE_TEAM: { required: false }
      APPLE_PASSWORD: { required: false }

permissions:
  contents: read

jobs:
  package:
    runs-on: ${{ inputs.runner }}
    container: ${{ inputs.container }}
    timeout-minutes: ${{ inputs.minutes }}
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
      TARGET: ${{ inputs.target }}
    steps:
      - name: Install what Python, Qt and the build need
        if: inputs.container != ''
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends binutils ca-certificates git \
            libexpat1 libreadline8 libsqlite3-0 libssl3 libgomp1 libvulkan1 libdbus-1-3 libegl1 \
            libfontconfig1 libgl1 libglib2.0-0 libgssapi-krb5-2 libx11-xcb1 libxcb-cursor0 \
            libxcb-icccm4 libxcb-keysyms1 libxcb-randr0 libxcb-shape0 libxcb-sync1 libxcb-xfixes0 \
            libxkbcommon-x11-0 libpulse0 libva2 libva-drm2 fonts-dejavu-core xvfb
          # The Pythons in the runner's own tool cache need a newer glibc than the container's.
          echo "AGENT_TOOLSDIRECTORY=/opt/hostedtoolcache" >> "$GITHUB_ENV"
          echo "LANG=C.UTF-8" >> "$GITHUB_ENV"

      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Check that the tag is the app's version
        if: github.ref_type == 'tag'
        run: |
          version=$(python -c "import bonsai_desktop; print(bonsai_desktop.__version__, end='')")
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the app says $version."
            exit 1
          fi

      - name: Install a CMake that the patched engine's script takes
        if: inputs.target == 'linux-nvidia'
        run: python -m pip install "cmake>=3.24,<4"

      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress

      - name: Set up signing for Windows, if there is a certificate
        if: runner.os == 'Windows'
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
        run: |
          [ -n "$CERTIFICATE" ] || { echo "::notice::This package is not signed."; exit 0; }
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/certificate.pfx"
          echo "BONSAI_WINDOWS_CERTIFICATE=$RUNNER_TEMP/certificate.pfx" >> "$GITHUB_ENV"

      - name: Set up signing for macOS, if there is a certificate
        if: runner.os == 'macOS'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          [ -n "$CERTIFICATE" ] || { echo "::notice::This package is not signed."; exit 0; }
          keychain="$RUNNER_TEMP/signing.keychain-db"
          lock=$(uuidgen)
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/certificate.p12"
          security create-keychain -p "$lock" "$keychain"
          security set-keychain-settings -t 7200 "$keychain"
          security unlock-keychain -p "$lock" "$keychain"
          security import "$RUNNER_TEMP/certificate.p12" -k "$keychain" -P "$PASSWORD" \
            -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$lock" "$keychain" > /dev/null
          security list-keychains -d user -s "$keychain" login.keychain-db
          echo "BONSAI_MACOS_IDENTITY=Developer ID Application" >> "$GITHUB_ENV"

      - name: Build
        env:
          BONSAI_WINDOWS_CERTIFICATE_PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
          BONSAI_APPLE_ID: ${{ secrets.APPLE_ID }}
          BONSAI_APPLE_TEAM: ${{ secrets.APPLE_TEAM }}
          BONSAI_APPLE_PASSWORD: ${{ secrets.APPLE_PASSWORD }}
        run: python dev.py package "$TARGET" --repository "$GITHUB_REPOSITORY"

      - name: Install it, and ask Bonsai 2 2B about a picture
        run: python dev.py package "$TARGET" --no-build --smoke bonsai-2-2b

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.artifact }}
          path: dist/Bonsai-*
          if-no-files-found: error
          compression-level: 0
