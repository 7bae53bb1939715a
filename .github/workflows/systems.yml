name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  portable:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.10", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - id: old
        name: A Python that only the portable recorder knows
        if: runner.os != 'macOS' # there it lacks time.thread_time, which the tests' programs use
        uses: actions/setup-python@v6
        with:
          python-version: "3.9"
          update-environment: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ".[all]" pytest pytest-lsp
      - run: heatline doctor
      - run: python -m pytest tests/portable
        env:
          HEATLINE_TEST_OTHER_PYTHONS: ${{ steps.old.outputs.python-path }}

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes gcc-aarch64-linux-gnu
      - run: bash scripts/setup.sh && bash scripts/package.sh --all
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
