#!/usr/bin/env bash
# Runs tests/portable in a Windows build of Python, under Wine. Needs wine, micromamba, and a clone that is set up.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

PREFIX=${WINDOWS_PREFIX:-$PWD/.tools/windows}
PACKAGES=$PREFIX/python/Lib/site-packages
export WINEPREFIX=$PREFIX/wine WINEDEBUG=-all WINEDLLOVERRIDES=winedbg.exe=d PYTHONPYCACHEPREFIX=$PREFIX/compiled

# Later versions of Python and NumPy call functions that Wine 8 lacks.
if [ ! -e "$PREFIX/installed" ]; then
    step "Installing Python for Windows"
    rm -rf "$PREFIX"
    micromamba create --quiet --yes --prefix "$PREFIX/python" --platform win-64 --override-channels \
        --channel conda-forge python=3.11
    .venv/bin/pip install --quiet --disable-pip-version-check --no-warn-conflicts --no-compile --target "$PACKAGES" \
        --platform win_amd64 --python-version 3.11 --only-binary :all: \
        cffi msgspec nvidia-ml-py psutil rich cloudpickle libcst pygls protobuf xlsxwriter 'numpy<2' pytest pytest-lsp \
        colorama
    echo "Z:$PWD/server" >"$PACKAGES/heatline.pth"
    # Nor can Wine 8 tell psutil the name of a process.
    sed -i 's/return os.path.basename(self.exe())/return "python.exe"/' "$PACKAGES/psutil/_pswindows.py"
    wine winecfg -v win10
    # A virtual environment, because its python.exe is only a launcher.
    wine "$PREFIX/python/python.exe" -m venv --without-pip --system-site-packages "$PREFIX/venv" </dev/null 2>&1 | cat
    touch "$PREFIX/installed"
fi

step "The portable tests under Wine"
# Python for Windows cannot take a Unix file or terminal for its output, but it can take a pipe.
wine "$PREFIX/venv/Scripts/python.exe" -m pytest -q -p no:cacheprovider "${@:-tests/portable}" </dev/null 2>&1 | cat
