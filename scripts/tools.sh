#!/usr/bin/env bash
# Installs what only the tests need: a browser, VS Code and every supported Python.
# What cannot be installed is named, and its tests are left out. In CI that is an error.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

PYTHON_VERSIONS=(3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15)
DEBIAN_PACKAGES=(chromium firefox-esr fonts-dejavu-core libjemalloc2 python3-dev "$@")

missing() {
    [ -z "${CI:-}" ] || fail "$*"
    echo "$*" >&2
}

if ! dpkg --status "${DEBIAN_PACKAGES[@]}" >/dev/null 2>&1; then
    if has apt-get && [ "$(id -u)" = 0 ]; then
        step "Installing ${DEBIAN_PACKAGES[*]}"
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${DEBIAN_PACKAGES[@]}" >/dev/null
    else
        missing "Some tests need these Debian packages, or your system's equivalents: ${DEBIAN_PACKAGES[*]}"
    fi
fi

if has micromamba; then
    from_conda_forge code-server code-server=4.114.0
    from_conda_forge uv uv
    for version in "${PYTHON_VERSIONS[@]}"; do
        from_conda_forge "python/$version" "$(conda_python "$version")" numpy
    done
else
    missing "Without micromamba, the tests in VS Code and on conda-forge's Pythons are left out."
fi
