"""The check of wheels for Windows and macOS passes a sound library, and names each fault."""

import runpy
import subprocess

import pytest

from support.running import REPOSITORY

ZIG = REPOSITORY / ".tools/zig/bin/python"
pytestmark = [pytest.mark.long, pytest.mark.skipif(not ZIG.exists(), reason="`npm run package` installs Zig")]


@pytest.fixture(scope="module")
def check():
    return runpy.run_path(str(REPOSITORY / "scripts/check_wheel.py"))


@pytest.fixture
def build(tmp_path, check):
    def compile_for(target, *flags, without=None, more=""):
        source, library = tmp_path / "library.c", tmp_path / ("a.dll" if "windows" in target else "a.dylib")
        source.write_text("".join(f"void {name}(void) {{}}\n" for name in check["FUNCTIONS"] - {without}) + more)
        command = [ZIG, "-m", "ziglang", "cc", "-target", target, "-O2", "-shared", source, *flags, "-o", library]
        subprocess.run(command, check=True)
        return library.read_bytes()

    return compile_for


def test_a_dll(check, build):
    def faults(*flags, **changes):
        return list(check["faults_of_dll"](build("x86_64-windows-gnu", *flags, **changes)))

    assert faults() == []
    assert faults(without="heatline_stop") == ["it lacks heatline_stop"]
    assert faults("-luser32", more="int MessageBeep(int); void beep(void) { MessageBeep(0); }") == [
        "it needs USER32.dll"
    ]


def test_a_dylib(check, build):
    join = runpy.run_path(str(REPOSITORY / "native/universal.py"))["join"]

    def faults(*parts):
        return list(check["faults_of_dylib"](join(parts)))

    intel, arm = build("x86_64-macos.11.0"), build("aarch64-macos.11.0")
    assert faults(intel, arm) == []
    assert faults(arm) == ["its architectures are ARM64"]
    changed = arm.replace(b"__text", b"__txet")
    assert faults(intel, changed) == ["the part for ARM64 does not match its signature"]
    assert faults(build("x86_64-macos.14.0", without="heatline_stop"), arm) == [
        "the part for x86_64 lacks heatline_stop",
        "the part for x86_64 needs a newer macOS than its tag says",
    ]
