#!/usr/bin/env bash
# Installs Python for Windows in .tools/wine/VERSION, with the packages that Heatline and its tests need.
# Usage: install.sh VERSION...; a "t" marks a free-threaded build, as in 3.14t. Needs micromamba, and no Wine.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../common.sh"

TEST_PACKAGES=(pip pandas pytest pytest-lsp hypothesis jsonschema ipykernel)

# These change only the copy of Python that Wine runs. Heatline itself knows nothing of Wine.
avoid_what_wine_lacks() {
    local library=$1/Lib
    sed -i 's/hasattr(_winapi, "CopyFile2")/False/' "$library/shutil.py" # the call would abort
    rm -f "$1"/DLLs/_wmi*.pyd # so would its queries, and `platform` can do without them
    # psutil takes the name from the path of the executable, which Wine does not tell.
    sed -i 's/return os.path.basename(self.exe())/return os.path.basename(self.cmdline()[0])/' \
        "$library/site-packages/psutil/_pswindows.py"
}

install() {
    local version=$1 prefix=$PWD/.tools/wine/$1
    [ ! -e "$prefix/has-packages" ] || return 0
    from_conda_forge uv uv
    from_conda_forge "wine/$version" --platform win-64 "$(conda_python "$version")"
    rm -rf "${prefix:?}/lib" # what Linux's micromamba puts there would hide Lib

    step "Installing packages in Python $version for Windows"
    # Unlike pip, uv reads each requirement's conditions as the other system would. It takes only the kind of build
    # from the interpreter that it is given.
    local like=.venv/bin/python
    [[ $version != *t ]] || like=.tools/python/$version/bin/python
    .tools/uv/bin/uv pip install --quiet --python "$like" --python-version "${version%t}" --python-platform windows \
        --only-binary :all: --link-mode copy --target "$prefix/Lib/site-packages" \
        --requirements pyproject.toml --extra all "${TEST_PACKAGES[@]}"
    avoid_what_wine_lacks "$prefix"
    touch "$prefix/has-packages"
}

for version in "$@"; do
    install "$version"
done
