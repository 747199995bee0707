# A tag such as v0.1.0 becomes a release, once the gate has passed on it.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  gate:
    uses: ./.github/workflows/ci.yml

  archive:
    strategy:
      matrix:
        # The oldest glibc on offer, so that the binary starts on the most machines.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo package --locked --workspace
      - run: scripts/release
      - name: Use the archive from an empty folder
        working-directory: ${{ runner.temp }}
        run: |
          mkdir unpacked && cd unpacked
          tar -xzf "$GITHUB_WORKSPACE"/target/dist/*.tar.gz --strip-components 1
          test "$(./tackroom --version)" = "tackroom ${GITHUB_REF_NAME#v}"
          ./tackroom demo
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist/

  publish:
    needs: [gate, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./tackroom-*
