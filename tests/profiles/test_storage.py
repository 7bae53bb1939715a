"""Saving loses nothing, and loading trusts nothing."""

import resource
import struct
import sys
import zlib

import msgspec
import pytest

from heatline.errors import HeatlineError
from heatline.profiles import storage, unpacking
from heatline.profiles.model import Frame, Function, Profile, Scope, Stack
from support.running import MB, REPOSITORY, assert_refused


def profile(**fields):
    return Profile(program="job.py", started_at=0, wall_s=1, exit_code=0, scope=Scope(), **fields)


def test_a_failed_write_leaves_the_earlier_profile(tmp_path):
    path = tmp_path / "job.heatline"
    storage.save(profile(), path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(HeatlineError, match=r"cannot write the profile.*File too large"):
            storage.save(profile(warnings=list(map(str, range(10_000)))), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert storage.load(path) == profile()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "body",
    [
        msgspec.json.encode(profile(frames=[Frame(0, 1)])),
        msgspec.json.encode(
            profile(functions=[Function("f", "/f", 1)], frames=[Frame(0, 1)], stacks=[Stack(1, 0)] * 2)
        ),
        b'{"program": 1}',
        b'{"unknown": ' + b"[" * 100_000,
    ],
    ids=["dangling frame", "stack that is its own parent", "wrong type", "deep nesting"],
)
def test_nonsense_inside_a_sound_container_is_refused(tmp_path, body):
    path = tmp_path / "bad.heatline"
    path.write_bytes(b"HEATLINE" + struct.pack("<I", 1) + zlib.compress(body))
    with pytest.raises(HeatlineError, match="damaged"):
        storage.load(path)


def test_a_profile_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(unpacking, "_HARMLESS_BYTES", 1000)
    storage.save(profile(warnings=[" " * 20_000]), tmp_path / "big.heatline")
    with pytest.raises(HeatlineError, match="the limit for a profile"):
        storage.load(tmp_path / "big.heatline")


def test_a_large_profile_that_is_not_mostly_padding_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(unpacking, "_HARMLESS_BYTES", 1000)
    large = profile(warnings=[str(number**5) for number in range(3000)])
    storage.save(large, tmp_path / "big.heatline")
    assert storage.load(tmp_path / "big.heatline") == large


def write_padded(path, field, item, megabytes):
    """A profile with a list of ever the same item, which packs to almost nothing."""
    start, _, end = msgspec.json.encode(profile()).partition(b'"%s":[]' % field)
    packer, chunk = zlib.compressobj(1), (item + b",") * (MB // (len(item) + 1))
    pieces = [start + b'"%s":[' % field, *[chunk] * megabytes, item + b"]" + end]
    path.write_bytes(b"HEATLINE" + struct.pack("<I", 1) + b"".join(map(packer.compress, pieces)) + packer.flush())


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS holds only on Linux")
@pytest.mark.parametrize(
    ("field", "item", "megabytes", "cap_mb", "words"),
    [
        (b"stacks", b"[0,0]", 450, 3072, "of memory to open"),
        (b"warnings", b'"ab"', 100, 600, "more memory"),  # the estimate is too low for these
        (b"warnings", b'"%s"' % bytes(1000 * b"a"), 1100, 400, "the limit for a profile"),
    ],
    ids=["records", "strings", "past the limit"],
)
def test_what_does_not_fit_in_memory_is_refused_clearly(heatline, field, item, megabytes, cap_mb, words):
    write_padded(heatline.output, field, item, megabytes)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (cap_mb * MB, cap_mb * MB))

    assert_refused(heatline.call("report", heatline.output, preexec_fn=cap), "out.heatline", words)


def test_the_heading_of_a_released_profile_can_be_read():
    path = REPOSITORY / "tests/cli/stored/format-1.heatline"
    heading, whole = storage.load_heading(path), storage.load(path)
    assert (heading.program, heading.scope, heading.started_at) == (whole.program, whole.scope, whole.started_at)
