"""The tables of CPython's structures hold on each system, though they are made from the headers for Linux."""

import ctypes
import gc
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
LAYOUTS = REPOSITORY / "native/layouts"
GENERATE = runpy.run_path(str(LAYOUTS / "generate.py"))
VERSIONS = sorted(path.stem.removeprefix("cpython-") for path in LAYOUTS.glob("cpython-*.inc"))
TARGETS = {"win-64": GENERATE["WINDOWS"], "osx-arm64": "macos-arm64", "osx-64": "macos-x86_64"}
PUBLISHED = [version for version in VERSIONS if version != "3.15"]  # conda-forge has that one only for Linux
ABSENT = None


def word(address):
    return ctypes.c_size_t.from_address(address).value


def number(address):
    return ctypes.c_int32.from_address(address).value


@pytest.fixture(scope="module")
def layout():
    name = "{}.{}".format(*sys.version_info) + "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    if name not in VERSIONS or sys.implementation.name != "cpython" or sys.maxsize < 2**32:
        pytest.skip("this interpreter has no table")
    table = GENERATE["stored"](LAYOUTS / f"cpython-{name}.inc", TARGETS["win-64"] if os.name == "nt" else "linux")
    offsets = {member: value for member, value in table.items() if member.isidentifier() and member != "name"}
    return SimpleNamespace(**{member: ABSENT if value == "ABSENT" else int(value) for member, value in offsets.items()})


def ask(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *[ctypes.c_void_p] * len(arguments))((name, ctypes.pythonapi))(*arguments)


@pytest.mark.parametrize(
    ("text", "width", "encoding"),
    [("plain", 1, "ascii"), ("é1", 1, "latin-1"), ("λ1", 2, "utf-16-le"), ("🔥1", 4, "utf-32-le")],
)
def test_strings_of_the_running_interpreter(layout, text, width, encoding):
    state = number(id(text) + layout.string_state)
    assert word(id(text) + layout.object_type) == id(str)
    assert word(id(text) + layout.string_length) == len(text)
    assert state & layout.string_kind_mask == width * (layout.string_kind_mask & -layout.string_kind_mask)
    assert state & layout.string_compact_mask
    assert bool(state & layout.string_ascii_mask) == text.isascii()
    data = id(text) + (layout.string_ascii_data if text.isascii() else layout.string_compact_data)
    assert ctypes.string_at(data, width * len(text)).decode(encoding) == text


def test_the_state_of_the_running_thread(layout):
    state = ask("PyThreadState_Get", ctypes.c_size_t)
    assert word(state + layout.thread_number) == ask("PyThreadState_GetID", ctypes.c_uint64, state)
    assert word(state + layout.thread_next) == ask("PyThreadState_Next", ctypes.c_size_t, state)
    assert ctypes.c_ulong.from_address(state + layout.thread_pthread).value == threading.get_ident()
    if layout.thread_tid is not ABSENT:
        assert number(state + layout.thread_tid) == threading.get_native_id()
    if layout.thread_status is not ABSENT:
        assert number(state + layout.thread_status) & layout.thread_active_mask


def test_the_running_frame_and_its_code(layout):
    state, code = ask("PyThreadState_Get", ctypes.c_size_t), sys._getframe().f_code
    # Not through `word`, whose own frame would be the top one.
    frame = ctypes.c_size_t.from_address(state + layout.thread_frame).value
    if layout.cframe_frame is not ABSENT:
        frame = ctypes.c_size_t.from_address(frame + layout.cframe_frame).value
    assert word(frame + layout.frame_code) & ~layout.reference_tag_mask == id(code)
    assert word(id(code) + layout.code_file) == id(code.co_filename)
    assert word(id(code) + layout.code_line_table) == id(code.co_linetable)
    assert number(id(code) + layout.code_first_line) == code.co_firstlineno


def test_a_suspended_generator(layout):
    generator = (letter for letter in "ab")
    next(generator)
    frame = id(generator) + layout.generator_frame
    if layout.generator_state is ABSENT:
        frame = word(frame)
    place = frame + layout.frame_state if layout.generator_state is ABSENT else id(generator) + layout.generator_state
    assert layout.first_suspended_state <= ctypes.c_int8.from_address(place).value <= layout.last_suspended_state
    assert word(frame + layout.frame_code) & ~layout.reference_tag_mask == id(generator.gi_code)


def test_the_collectors_flag(layout):
    garbage = ask("PyInterpreterState_Main", ctypes.c_size_t)
    while word(garbage) != id(gc.garbage):
        garbage += 8
    seen = []
    gc.callbacks.append(lambda *_: seen.append(number(garbage - layout.gc_collecting_to_garbage)))
    gc.collect(0)
    gc.callbacks.pop()
    assert (set(seen), number(garbage - layout.gc_collecting_to_garbage)) == ({1}, 0)


def fetch_headers(platform, version, scratch):
    kept = REPOSITORY / ".tools/headers" / platform / version
    if not kept.exists():
        wanted = f"python={version[:-1]}=*t" if version.endswith("t") else f"python={version}"
        command = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", scratch, "--platform", platform]
        environment = {**os.environ, "CONDA_OVERRIDE_OSX": "14.0"}
        subprocess.run(
            [*command, "--override-channels", "--channel", "conda-forge", wanted], env=environment, check=True
        )
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(next(scratch.glob("include/**/Python.h")).parent, kept)
    return kept


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("micromamba"), reason="it needs Linux and micromamba")
@pytest.mark.parametrize("platform", TARGETS)
@pytest.mark.parametrize("version", PUBLISHED)
def test_the_table_matches_the_headers_of_the_real_build(tmp_path, platform, version):
    headers = GENERATE["Headers"](fetch_headers(platform, version, tmp_path / "python"), TARGETS[platform])
    assert headers.name() == version
    assert GENERATE["differences"](headers) == []
