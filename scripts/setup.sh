#!/usr/bin/env bash
# Sets up a clone for development: .venv with Heatline in it, the recorder, and the extension's packages.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

find_python() {
    local python
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    fail "Working on Heatline needs Python 3.11 or newer, with its venv module. Install it, or set PYTHON to its path."
}

has "${CC:-cc}" || fail "Building the recorder needs a C compiler. Install gcc, or set CC."

set_up_python() {
    if ! cmp -s pyproject.toml .venv/installed-from.toml; then
        step "Installing Heatline into .venv"
        local python
        python=$(find_python)
        [ -x .venv/bin/python ] || "$python" -m venv .venv
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
        # pip would use one core, and compile the libraries' own tests too. Like pip, pass over files that do not parse.
        .venv/bin/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv/lib || true
        cp pyproject.toml .venv/installed-from.toml
    fi

    step "Building the recorder"
    .venv/bin/python native/build.py
    .venv/bin/python -m compileall -q server # where PYTHONDONTWRITEBYTECODE is set, each start would compile it again
}

set_up_extension() {
    if ! cmp -s extension/package-lock.json extension/node_modules/installed-from.json; then
        step "Installing the extension's packages"
        npm --prefix extension ci --no-audit --no-fund --loglevel=error
        cp extension/package-lock.json extension/node_modules/installed-from.json
    fi
}

side_by_side set_up_python set_up_extension
