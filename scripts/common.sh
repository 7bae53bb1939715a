# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root and defines what they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
    printf '\n== %s (%s)\n' "$*" "$(date +%T)"
}

fail() {
    echo "$*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# Prints, joined by colons, every interpreter that the recorder's tests should cover: conda-forge's (static),
# pyenv's (shared) and the distribution's.
test_pythons() {
    local python found=()
    for python in "$PWD"/.tools/python/*/bin/python "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python /usr/bin/python3; do
        if "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 15))' 2>/dev/null; then
            found+=("$python")
        fi
    done
    (IFS=: && echo "${found[*]:-$PWD/.venv/bin/python}")
}

# Prints each version once, and the distribution's build. Heatline's own Python runs every test anyway.
smoke_pythons() {
    local python version found=() seen
    local ask='import sys; print("%d.%d%s" % (*sys.version_info[:2], sys.abiflags))'
    seen=" $(.venv/bin/python -c "$ask") "
    while read -r python; do
        version=$("$python" -c "$ask")
        if [[ $python = /usr/bin/* || $seen != *" $version "* ]]; then
            found+=("$python")
            seen+="$version "
        fi
    done < <(test_pythons | tr : '\n')
    (IFS=: && echo "${found[*]:-$PWD/.venv/bin/python}")
}

# Runs two commands at the same time. The second one's output is held back until the first has ended.
side_by_side() {
    local log second status=0
    log=$(mktemp)
    ("$2") >"$log" 2>&1 &
    second=$!
    ("$1") &
    wait $! || status=$?
    wait "$second" || status=$?
    cat "$log"
    rm "$log"
    return "$status"
}

# Usage: from_conda_forge FOLDER PACKAGE...; the folder is under .tools.
from_conda_forge() {
    local prefix=$PWD/.tools/$1
    shift
    if [ ! -e "$prefix/installed" ]; then
        step "Installing $*"
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
        touch "$prefix/installed"
    fi
}

# Prints the name of a version of Python on conda-forge. A "t" marks a free-threaded build.
conda_python() {
    case $1 in
        *t) echo "python-freethreading=${1%t}" ;;
        *) echo "python=$1" ;;
    esac
}

# Zig cross-compiles the recorder. It is kept out of .venv, as it takes 400 MB and few tasks need it.
use_zig() {
    local prefix=$PWD/.tools/zig
    if ! cmp -s native/zig-requirement.txt "$prefix/installed"; then
        step "Installing Zig"
        .venv/bin/python -m venv --without-pip "$prefix"
        .venv/bin/python -m pip --python "$prefix/bin/python" install --quiet --disable-pip-version-check \
            --no-compile --requirement native/zig-requirement.txt
        cp native/zig-requirement.txt "$prefix/installed"
    fi
    export ZIG="'$prefix/bin/python' -m ziglang"
}

# For a recorder that takes a sample at every kernel tick, every 16 KB and every half millisecond of waiting.
# shellcheck disable=SC2034
EAGER_FLAGS=(-DHEATLINE_DEBUG -DINTERVAL_NS=50000 -DALLOCATION_INTERVAL=16384 -DMEAN_TICK_NS=500000)

# Fails if the recording of this profile gave up, or missed a process.
assert_whole() {
    local report
    report=$(.venv/bin/heatline report "$1")
    grep '^CPU time' <<<"$report"
    ! grep '^! .*\(stopped early\|not recorded\|left out\)' <<<"$report"
}
