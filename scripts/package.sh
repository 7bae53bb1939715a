#!/usr/bin/env bash
# Builds dist/heatline.vsix, with a server for this machine inside. With --all, it builds everything that is released:
# the sdist, the wheels, and the VSIX files that hold them. Expects a clone that is set up.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# Usage: build_vsix NAME TARGET PACKAGE...; an empty TARGET is every platform.
build_vsix() {
    step "Building dist/$1.vsix"
    rm -rf extension/bundled
    mkdir extension/bundled
    cp "${@:3}" extension/bundled
    npm --prefix extension run --silent package -- ${2:+--target "$2"} >/dev/null
    [ "$1" = heatline ] || mv dist/heatline.vsix "dist/$1.vsix"
}

if [ "${1:-}" = --all ]; then
    step "Building the sdist and the wheels"
    rm -f dist/heatline*
    use_zig
    .venv/bin/python scripts/build_packages.py dist pure linux windows macos
    for pair in linux-x64:x86_64 linux-arm64:aarch64 win32-x64:amd64 darwin-{arm64,x64}:universal2; do
        for wheel in dist/*_"${pair#*:}".whl; do
            [ ! -e "$wheel" ] || build_vsix "heatline-${pair%:*}" "${pair%:*}" "$wheel"
        done
    done
    build_vsix heatline "" dist/*.whl dist/*.tar.gz
    ls -l dist
else
    rm -rf build/bundle
    # The wheel is built from the sdist, which proves that the sdist is whole.
    log=$(.venv/bin/python -m build --no-isolation --outdir build/bundle 2>&1) || fail "$log"
    build_vsix heatline "" build/bundle/*
fi
