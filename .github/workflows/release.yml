# Tests and builds the command and the wheel on each system. For a tag, it also makes the release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux that GitHub offers, since a binary needs the glibc that it was built with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Windows'
        uses: ilammy/setup-nasm@v1
      - run: rustup default 1.95

      # The public test data is not here, and with CI=true its tests would fail and not be ignored.
      - run: env -u CI cargo test --locked --no-fail-fast
      - name: Build the command
        run: |
          cargo install --locked --profile dist --path crates/npamp-cli --root "$RUNNER_TEMP/built"
          "$RUNNER_TEMP/built/bin/npamp" demo
          mkdir dist
          cp LICENSE "$RUNNER_TEMP/built/bin"
          (cd "$RUNNER_TEMP/built/bin" && tar -czf - -- *) >"dist/npamp-$RUNNER_OS-$RUNNER_ARCH.tar.gz"
      - uses: PyO3/maturin-action@v1
        with:
          args: --locked --profile dist --manifest-path crates/npamp-py/Cargo.toml --out dist
          manylinux: 2_28
          rust-toolchain: "1.95"
      - name: Test the wheel
        run: |
          python -m pip install dist/*.whl "$(grep '^pytest==' crates/npamp-py/tests/requirements.txt)"
          python -m npamp_sdk demo
          cd crates/npamp-py/tests
          env -u CI python -m pytest test_verbs.py test_pins.py test_review.py

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: dist
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
