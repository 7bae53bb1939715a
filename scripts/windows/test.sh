#!/usr/bin/env bash
# Tests the wheel for Windows under Wine. Expects a clone that is set up.
# Usage: test.sh PART...; `prepare` builds and installs the wheel, which `smoke` and `full` then test.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"

BUILD=build/windows/packages
SMOKE_VERSION=3.14
read -ra FULL_VERSIONS <<<"${WINDOWS_PYTHONS:-3.11 3.14}"
OTHER_VERSIONS=(3.10 3.12 3.13 3.14t)
STRESS_SECONDS=$((${MINUTES_EACH:-5} * 60))

# Usage: in_windows VERSION COMMAND...
in_windows() {
    bash scripts/windows/run.sh --wheel "$BUILD"/*.whl "$@"
}

pytest_in() {
    in_windows "$1" python -m pytest -q -p no:cacheprovider "${@:2}"
}

prepare() {
    bash scripts/tools.sh wine wine64
    use_zig
    step "Building the wheel for Windows, and installing it under Wine"
    rm -rf "$BUILD"
    .venv/bin/python scripts/build_packages.py "$BUILD" windows
    in_windows "$SMOKE_VERSION" heatline doctor
}

smoke() {
    step "The wheel for Windows in Python ${1:-$SMOKE_VERSION}, under Wine"
    pytest_in "${1:-$SMOKE_VERSION}" -m smoke tests/recorder/test_{cpu,memory,processes}.py
}

stress() {
    step "Stress in Python $1 for Windows, at the highest sampling rates"
    local eager=$BUILD/eager.dll profile=$BUILD/stress.heatline
    use_zig
    [ -e "$eager" ] || .venv/bin/python native/build.py --target windows-x86_64 "$eager" "${EAGER_FLAGS[@]}"
    HEATLINE_LIBRARY=$eager in_windows "$1" heatline run -q --recorder native -o "$profile" tests/recorder/stress.py "$STRESS_SECONDS"
    assert_whole "$profile"
    step "The same, while recordings start and stop"
    in_windows "$1" python tests/recorder/stress.py $((STRESS_SECONDS / 5)) --blocks
}

exact_clocks() {
    step "Time and waiting with a stand-in for the cycle counts of real Windows"
    use_zig
    .venv/bin/python native/build.py --target windows-x86_64 "$BUILD/cycles.dll" -DHEATLINE_DEBUG \
        -DQueryThreadCycleTime=count_cycles tests/systems/cycle_counts.c
    HEATLINE_LIBRARY=Z:$PWD/$BUILD/cycles.dll pytest_in "$SMOKE_VERSION" tests/known_answers/test_figures.py \
        tests/recorder/test_waiting.py tests/systems/test_windows_recorder.py
}

gpu() {
    step "GPU time, memory and gauges in Python $SMOKE_VERSION for Windows, against the doubles as DLLs"
    use_zig
    PYTHONPATH=tests .venv/bin/python -m gpu.windows_machine build/windows/gpu
    HEATLINE_TEST_GPU_DOUBLES=build/windows/gpu pytest_in "$SMOKE_VERSION" -m 'not long' tests/gpu
}

extension() {
    step "The extension's unit tests in Node for Windows"
    from_conda_forge wine/node --platform win-64 nodejs=20
    npm --prefix extension run --silent build:tests
    local root=$PWD
    (cd extension && bash "$root/scripts/windows/run.sh" "$SMOKE_VERSION" python "$root/scripts/windows/through_pipes.py" \
        "Z:$root/.tools/wine/node/node.exe" --test --test-reporter=spec out/unit/*.test.js)
}

full() {
    local version
    for version in "${FULL_VERSIONS[@]}"; do
        step "Known answers in Python $version for Windows"
        pytest_in "$version" tests/known_answers/test_{figures,unchanged}.py tests/systems tests/portable
        step "The recorder's tests, rewrites and projects in Python $version for Windows"
        pytest_in "$version" -m 'not long' tests/recorder tests/known_answers/test_{rewrites,projects}.py
        stress "$version"
    done
    for version in "${OTHER_VERSIONS[@]}"; do
        smoke "$version"
    done
    step "Programs in a conda Python, which has no launcher"
    HEATLINE_TEST_PYTHONS=Z:$PWD/.tools/wine/$SMOKE_VERSION/python.exe smoke
    exact_clocks
    gpu
    extension
}

for part in "$@"; do
    "$part"
done
