# Builds and tests the packages for every platform. A tag such as v0.2.0 also publishes them.
# docs/packages.md says what must be set up first.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  # Built once, so that a lock that was made on one platform holds on the others.
  standard:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/build-standard
      - uses: actions/upload-artifact@v5
        with:
          name: standard
          path: target/share/toolcrib-plugins
          if-no-files-found: error

  build:
    needs: standard
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - name: Check out links as links, and line endings as they are
        run: git config --global core.symlinks true && git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" host/Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: actions/download-artifact@v6
        with:
          name: standard
          path: target/standard
      - run: scripts/package --split --standard target/standard
      - run: scripts/check-packages installed
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: built
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Gather the wheels
        run: mkdir dist && cp built/*/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
      # The platforms' packages go first, because the other two depend on them.
      - name: Publish to npm
        run: |
          for tarball in ./built/*/toolcrib-*{darwin,linux,win32}-*.tgz ./built/ubuntu-24.04/toolcrib-{,host-}[0-9]*.tgz; do
            npm publish "$tarball"
          done
