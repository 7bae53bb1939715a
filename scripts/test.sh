#!/usr/bin/env bash
# Sets up, then runs every check and test but the long ones of .ci/full.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

set_up() { bash scripts/setup.sh; }
install_tools() { bash scripts/tools.sh; }

check_python_types() {
    step "Python's types and layers"
    .venv/bin/mypy
    .venv/bin/lint-imports --no-cache --no-logo
}

check_and_package_extension() {
    step "Lint and types of the extension and the viewer"
    npm --prefix extension run --silent check
    local page=server/heatline/viewer/web
    extension/node_modules/.bin/tsc -p $page
    local root=$PWD
    (cd $page && "$root/extension/node_modules/.bin/biome" check --error-on-warnings . "$root"/{tests/viewer,benchmarks/*.mjs})

    step "The extension's unit tests"
    npm --prefix extension test --silent

    bash scripts/package.sh
}

test_clusters_and_viewer() {
    step "Clusters, and the viewer in a browser"
    .venv/bin/pytest -q -m 'not long' tests/cluster tests/viewer
}

# In CI, `prepare` installs Wine.
can_test_windows() {
    [ "$(uname -m)" = x86_64 ] && has micromamba && { has wine || [ -n "${CI:-}" ]; }
}

# It takes only the time that the tests beside it leave.
prepare_windows() {
    ! can_test_windows || nice -n 19 bash scripts/windows/test.sh prepare
}

side_by_side set_up install_tools

step "Python's lint"
.venv/bin/ruff check
.venv/bin/ruff format --check
side_by_side check_python_types check_and_package_extension

if has chromium && [ -x "${CODE_SERVER_PREFIX:-.tools/code-server}/bin/code-server" ]; then
    step "The packaged extension in VS Code"
    npm --prefix extension run --silent test:editor
else
    step "Skipped: the tests in VS Code need chromium on PATH, and code-server"
fi

# Sampled figures get coarser without a free core, so their tests never run beside a browser or a cluster.
step "Smoke tests on each Python"
mapfile -t smoke_files < <(grep -rlF --include '*.py' mark.smoke tests) # importing the others takes a while
HEATLINE_TEST_PYTHONS=$(smoke_pythons) .venv/bin/pytest -q -n 2 -m 'smoke and not long' "${smoke_files[@]}"

step "All tests, on Heatline's own Python"
.venv/bin/pytest -q -n 2 --dist loadgroup --durations 10 -m 'not long' --ignore tests/cluster --ignore tests/viewer \
    --ignore tests/known_answers --ignore tests/libraries # the last is for .ci/full

# These hold shares of time and speed-ups to narrow limits, so each has the machine to itself.
step "Programs with known answers"
.venv/bin/pytest -q -m 'not long' tests/known_answers

side_by_side test_clusters_and_viewer prepare_windows
if can_test_windows; then
    bash scripts/windows/test.sh smoke
else
    step "Skipped: the wheel for Windows needs micromamba, and Wine on x86-64"
fi
step "Passed"
