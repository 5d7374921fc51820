name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tries the packages, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: windows, runner: windows-latest }
          - { target: windows-nvidia, runner: windows-latest }
          - { target: macos, runner: macos-15 }
          - { target: macos, runner: macos-15-intel }
          # The oldest system that the engine supports, since a package runs on none older.
          - { target: linux, runner: ubuntu-22.04 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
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

      - name: Install what Qt needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes libegl1 libgl1 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 \
            libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0 libgomp1 xvfb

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

      - name: Install it, and ask Bonsai 1.7B one question
        run: python dev.py package "$TARGET" --no-build --smoke bonsai-1.7b

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}-${{ matrix.runner }}
          path: dist/Bonsai-*
          if-no-files-found: error
          compression-level: 0

  publish:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the packages to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum Bonsai-* > SHA256SUMS
          if gh release view "$GITHUB_REF_NAME" > /dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" --clobber Bonsai-* SHA256SUMS
          else
            early=false
            [[ "$GITHUB_REF_NAME" =~ ^v[0-9.]+$ ]] || early=true
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
              --prerelease="$early" Bonsai-* SHA256SUMS
          fi
