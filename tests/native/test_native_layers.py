"""The recorder's folders are layers, and only a back end knows the operating system."""

import functools
import graphlib
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from support.running import REPOSITORY

NATIVE = REPOSITORY / "native"
BUILD = runpy.run_path(str(NATIVE / "build.py"))

# Each folder may include only itself and those after it. The program and the kernel call into the folders of os/ that
# lie on top; the rest of a back end only answers calls.
LAYERS = [
    "os/darwin",
    "os/linux/like_darwin",
    "os/signal_free",
    "os/linux/hooks",
    "os/linux/cupti",
    "os/posix/hooks",
    "os/windows/hooks",
    "os/windows/cupti",
    "os/hooks",
    ".",
    "gpu",
    "memory",
    "cpu",
    "stack",
    "cpython",
    "journal",
    "core",
    "os/linux/detail",
    "os/linux",
    "os/posix",
    "os/windows",
    "os",
    "base",
]
PROGRAMS = ["launcher", "layouts"]  # no part of the library
ISO_HEADERS = [
    f"{name}.h"
    for name in """assert ctype errno float inttypes limits math stdalign stdarg stdatomic stdbool stddef stdint stdio
    stdlib string""".split()  # noqa: SIM905
]
COMPILER_SUPPORT = r"_GLOBAL_OFFSET_TABLE_|__tls_get_addr|__stack_chk_\w+|__popcountdi2|__aarch64_\w+"


def folder_of(name):
    return Path(name).parent.as_posix()


def module_of(name):
    return Path(name).with_suffix("").as_posix()


def is_portable(name):
    return not name.startswith("os/") or folder_of(name) in ("os", "os/hooks")


def sources_of(target):
    return [Path(path).relative_to(NATIVE).as_posix() for path in BUILD["sources"](target)]


BACK_ENDS = [set(map(folder_of, sources_of(target))) for target in BUILD["TARGETS"]]


def are_built_together(name, other):
    return is_portable(other) or any({folder_of(name), folder_of(other)} <= folders for folders in BACK_ENDS)


def files_in(root, pattern):
    names = (path.relative_to(root).as_posix() for path in root.rglob(pattern))
    return sorted(name for name in names if folder_of(name) not in PROGRAMS)


def cycles_in(uses):
    try:
        graphlib.TopologicalSorter({module: used - {module} for module, used in uses.items()}).prepare()
    except graphlib.CycleError as error:
        yield f"a cycle: {', '.join(sorted(set(error.args[1])))}"


def may_use(name, other):
    if other == "heatline.h":  # the public interface, which includes nothing of the recorder's
        return folder_of(name) != "base"
    if folder_of(other) == "layouts":
        return folder_of(name) == "cpython"
    if folder_of(other) not in LAYERS or (is_portable(name) and not is_portable(other)):
        return False
    if not are_built_together(name, other):
        return False
    return LAYERS.index(folder_of(name)) <= LAYERS.index(folder_of(other))


def include_violations(root):
    uses = {}
    for name in files_in(root, "*.[ch]"):
        if folder_of(name) not in LAYERS:
            yield f"{name} is in no layer"
            continue
        for header in re.findall(r'^\s*#\s*include\s*[<"]?([^>"\s]+)', (root / name).read_text(), re.MULTILINE):
            if (root / header).is_file():
                uses.setdefault(module_of(name), set()).add(module_of(header))
                is_allowed = may_use(name, header) and name != "heatline.h"
            else:
                is_found_beside = (root / name).parent.joinpath(header).exists()
                is_allowed = not is_found_beside and (header in ISO_HEADERS or not is_portable(name))
            if not is_allowed:
                yield f"{name} includes {header}"
    yield from cycles_in(uses)


def symbols_of(root, name, output):
    """What a file defines, and what it needs. In strict mode, ISO C's headers declare nothing of POSIX's."""
    dialect = ["-std=c11"] if is_portable(name) else ["-std=gnu11", "-D_GNU_SOURCE"]
    flags = [*dialect, "-Werror=implicit-function-declaration", "-DHEATLINE_DEBUG", "-fPIC", f"-I{root}"]
    subprocess.run([*BUILD["compiler"](), *flags, "-c", root / name, "-o", output], check=True)
    rows = [line.split() for line in subprocess.check_output(["nm", "-gP", output], text=True).splitlines()]
    return {symbol for symbol, kind, *_ in rows if kind != "U"}, {symbol for symbol, kind, *_ in rows if kind == "U"}


def calls_in(header):
    return set(re.findall(r"\b(os_\w+)[(;]", (NATIVE / header).read_text()))


def symbol_violations(symbols):
    source = "".join(f"#include <{header}>\n" for header in ISO_HEADERS)
    declarations = subprocess.check_output([*BUILD["compiler"](), "-std=c11", "-E", "-"], input=source, text=True)
    iso = set(re.findall(r"(\w+) ?\(", declarations))
    seam = {"pages_new", "pages_free", *calls_in("os/os.h")}
    within_back_ends = calls_in("os/posix/posix.h") | calls_in("os/signal_free/system.h")
    definers = {symbol: name for name, (defined, _) in symbols.items() for symbol in defined}
    uses = {}
    for name, (_, needed) in symbols.items():
        for symbol in sorted(needed):
            if symbol not in definers:
                is_allowed = not is_portable(name) or symbol in iso or re.fullmatch(COMPILER_SUPPORT, symbol)
            elif not (is_allowed := symbol in seam or (symbol in within_back_ends and not is_portable(name))):
                uses.setdefault(module_of(name), set()).add(module_of(definers[symbol]))
                is_allowed = may_use(name, definers[symbol])
            if not is_allowed:
                yield f"{name} uses {symbol}"
    yield from cycles_in(uses)


@pytest.fixture(scope="module")
def symbols_in(tmp_path_factory):
    output = tmp_path_factory.mktemp("symbols") / "file.o"
    of_file = functools.cache(lambda name: symbols_of(NATIVE, name, output))
    return lambda target: {name: of_file(name) for name in sources_of(target)}


@pytest.fixture
def plant(tmp_path):
    def in_a_copy(name, text):
        root = shutil.copytree(NATIVE, tmp_path / "native")
        (root / name).parent.mkdir(exist_ok=True)
        with (root / name).open("a") as file:
            file.write(f"{text}\n")
        return root

    return in_a_copy


def test_each_file_belongs_to_a_build():
    assert {name for target in BUILD["TARGETS"] for name in sources_of(target)} == set(files_in(NATIVE, "*.c"))


def test_includes_point_down():
    assert list(include_violations(NATIVE)) == []
    assert {folder_of(name) for name in files_in(NATIVE, "*.[ch]")} == set(LAYERS)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("base/map.c", '"os/os.h"'),
        ("base/base.h", "<unistd.h>"),
        ("base/map.c", '"heatline.h"'),
        ("heatline.h", '"base/base.h"'),
        ("core/lock.c", '"journal/format.h"'),
        ("journal/intern.c", '"memory/heap.h"'),
        ("cpu/kind.c", "<memory/heap.h>"),
        ("cpu/kind.c", '"../memory/heap.h"'),
        ("cpu/kind.c", '"tick.h"'),
        ("cpu/attribution.c", "<signal.h>"),
        ("cpu/attribution.c", '"sys/resource.h"'),
        ("gpu/tracer.c", '"os/linux/linux.h"'),
        ("os/os.h", "<pthread.h>"),
        ("os/linux/files.c", '"core/session.h"'),
        ("os/hooks/malloc.c", "<unistd.h>"),
        ("os/darwin/system.c", '"os/linux/linux.h"'),
        ("os/posix/files.c", '"os/linux/linux.h"'),
        ("os/linux/hooks/got.c", '"os/darwin/darwin.h"'),
        ("recorder.c", '"os/linux/hooks/got.h"'),
        ("stack/walk.c", '"layouts/all.inc"'),
    ],
)
def test_a_planted_include_is_caught(plant, name, header):
    assert f"{name} includes {header[1:-1]}" in include_violations(plant(name, f"#  include {header}"))


def test_a_planted_cycle_within_a_folder_is_caught(plant):
    root = plant("cpu/attribution.c", '#include "cpu/polling.h"')
    assert list(include_violations(root)) == ["a cycle: cpu/attribution, cpu/polling"]


def test_a_new_folder_must_be_given_a_layer(plant):
    assert list(include_violations(plant("disk/reads.c", ""))) == ["disk/reads.c is in no layer"]


@pytest.mark.xdist_group("native_symbols")
@pytest.mark.parametrize("target", ["linux", "signal-free"])
def test_portable_code_needs_only_iso_c_and_the_seam(symbols_in, target):
    assert list(symbol_violations(symbols_in(target))) == []


@pytest.mark.xdist_group("native_symbols")
@pytest.mark.parametrize(
    ("name", "function", "violation"),
    [
        ("cpu/kind.c", "getpid", "cpu/kind.c uses getpid"),
        ("cpu/kind.c", "strdup", "cpu/kind.c uses strdup"),
        ("cpu/kind.c", "os_undeclared", "cpu/kind.c uses os_undeclared"),
        ("gpu/tracer.c", "procfs_pending_signals", "gpu/tracer.c uses procfs_pending_signals"),
        ("base/sampler.c", "copies_open", "base/sampler.c uses copies_open"),
        ("cpu/attribution.c", "polling_is_due", "a cycle: cpu/attribution, cpu/polling"),
    ],
)
def test_a_planted_call_without_an_include_is_caught(symbols_in, plant, tmp_path, name, function, violation):
    root = plant(name, f"void {function}(void); void planted(void) {{ {function}(); }}")
    assert violation in symbol_violations(symbols_in("linux") | {name: symbols_of(root, name, tmp_path / "file.o")})
