name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  source:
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
      - run: heatline run --recorder native examples/word_stats.py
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

  recorder:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, macos-15-intel, windows-latest]
        python: ["3.10", "3.12", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - name: Install the wheel that was built on Linux
        run: |
          python -m pip install --no-index --no-deps --only-binary :all: --find-links dist heatline
          python -m pip install --prefer-binary "heatline[all]" hypothesis ipykernel pandas pytest pytest-lsp
      - run: heatline doctor
      - run: python -m pytest -m "everywhere and not long" tests/recorder tests/known_answers
      - if: ${{ !cancelled() }}
        run: python -m pytest -m long tests/known_answers/test_unchanged.py
      - if: ${{ !cancelled() }}
        run: python -m pytest tests/systems
      - if: ${{ !cancelled() }}
        run: heatline run --recorder native tests/recorder/stress.py 60

  extension:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm --prefix extension ci
      - run: npm --prefix extension test
