#!/usr/bin/env bash
# Runs a command under Wine, in the present folder, with a virtual environment of Python for Windows on its PATH.
# Usage: run.sh [--wheel FILE] VERSION COMMAND [ARGUMENT...], as in `run.sh 3.14 python -m pytest tests/systems`.
# The environment has this clone's Heatline, or else the wheel. Its base, a conda Python, is `sys._base_executable`.
here=$PWD wheel=
if [ "${1:-}" = --wheel ]; then
    wheel=$(realpath -e "$2") || exit
    shift 2
fi
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] || fail "Usage: $0 [--wheel FILE] VERSION COMMAND [ARGUMENT...]"
version=$1
shift

windows_path() {
    echo "Z:${1//\//\\}"
}

# Python for Windows cannot take a Unix file or terminal for its streams, but it can take pipes.
with_pipes() {
    [ -p /dev/stdin ] || [ -S /dev/stdin ] || exec </dev/null
    { wine "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
}

# Wine's own processes are started apart, or they would hold the command's pipes open until they end.
start_wine() {
    mkdir -p "$WINEPREFIX"
    wineserver --persistent=20 || true # it may be running
    if [ ! -e "$WINEPREFIX/is-windows-10" ]; then
        wine winecfg -v win10
        touch "$WINEPREFIX/is-windows-10"
    fi
    wine cmd /c exit
} </dev/null >/dev/null 2>&1

make_environment() {
    rm -rf "$environment"
    with_pipes "$base/python.exe" -m venv --without-pip --system-site-packages "$(windows_path "$environment")"
    if [ -n "$wheel" ]; then
        with_pipes "$environment/Scripts/python.exe" -m pip install --quiet --disable-pip-version-check --no-index \
            --no-compile "$(windows_path "$wheel")[all]"
    else
        windows_path "$PWD/server" >"$environment/Lib/site-packages/heatline.pth"
    fi
    echo "$content" >"$environment/content"
} </dev/null >&2

base=$(realpath -m ".tools/wine/$version")
environment=$PWD/build/windows/$version${wheel:+-wheel}
content=$(if [ -n "$wheel" ]; then sha256sum <"$wheel"; else pwd; fi)

export WINEPREFIX=${WINEPREFIX:-$PWD/.tools/wine/prefix} WINEDEBUG=${WINEDEBUG:--all}
# A crash opens no debugger. NumPy needs Microsoft's C runtime, which comes with the Python, in place of Wine's.
export WINEDLLOVERRIDES='winedbg.exe=d;mscoree=d;mshtml=d;ucrtbase=n,b'
WINEPATH=$(windows_path "$environment/Scripts")
PYTHONPYCACHEPREFIX=$(windows_path "$PWD/build/windows/compiled") # apart from Linux's, which name other paths
export WINEPATH PYTHONPYCACHEPREFIX
unset PYTHONDONTWRITEBYTECODE TMPDIR VIRTUAL_ENV CONDA_PREFIX

bash scripts/windows/install.sh "$version" >&2
start_wine
[ "$(cat "$environment/content" 2>/dev/null)" = "$content" ] || (make_environment)
[ ! -e "$environment/Scripts/$1.exe" ] || set -- "$environment/Scripts/$1.exe" "${@:2}"
cd "$here"
with_pipes "$@"
