name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-2022, name: windows-x86_64, program: caseload.exe, flags: -C target-feature=+crt-static }
          - { os: macos-14, name: macos-arm64, program: caseload, flags: "" }
          - { os: ubuntu-22.04, name: linux-x86_64, program: caseload, flags: "" }
    runs-on: ${{ matrix.os }}
    env:
      # On Windows the C runtime is linked in, so that the program needs no installer.
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      # The default shell, because under bash on Windows the OpenSSL build finds the wrong perl.
      - run: cargo +1.95 test --locked
      - run: cargo +1.95 build --locked --release
      - name: Pack, and try the demo
        shell: bash
        env:
          NAME: caseload-${{ matrix.name }}
          PROGRAM: ${{ matrix.program }}
        run: |
          mkdir "$NAME"
          cp -r "target/release/$PROGRAM" README.md CHANGELOG.md LICENSE docs "$NAME"
          "./$NAME/$PROGRAM" manual > "$NAME/caseload.1"
          "./$NAME/$PROGRAM" demo "$RUNNER_TEMP/demo" --no-open
          if [ "$RUNNER_OS" = Windows ]; then 7z a "$NAME.zip" "$NAME"; else tar czf "$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: |
            caseload-*.zip
            caseload-*.tar.gz

  publish:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum caseload-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." caseload-* SHA256SUMS
