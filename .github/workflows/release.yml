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
          - { target: linux, runner: ubuntu-24.04, container: "ubuntu:22.04" }
    uses: ./.github/workflows/package.yml
    with:
      target: ${{ matrix.target }}
      runner: ${{ matrix.runner }}
      container: ${{ matrix.container || '' }}
      artifact: package-${{ matrix.target }}-${{ matrix.runner }}
    secrets: inherit

  # Apart from the others, which are published without waiting for it. It runs another project's
  # build script, so it gets no secrets.
  linux-nvidia:
    uses: ./.github/workflows/package.yml
    with:
      target: linux-nvidia
      runner: ubuntu-24.04
      container: nvidia/cuda:13.0.2-devel-ubuntu22.04
      artifact: linux-nvidia
      minutes: 300

  publish:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: package-*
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

  publish-linux-nvidia:
    needs: [publish, linux-nvidia]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: linux-nvidia
      - name: Add it to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release download "$GITHUB_REF_NAME" --pattern SHA256SUMS --output earlier
          { grep --invert-match -e -linux-nvidia- earlier; sha256sum Bonsai-*; } > SHA256SUMS
          gh release upload "$GITHUB_REF_NAME" --clobber Bonsai-* SHA256SUMS
