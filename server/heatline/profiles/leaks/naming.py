"""What a leak is made of, and what holds it."""

import collections
import re
from collections.abc import Sequence

from heatline.profiles.leaks.search import Part
from heatline.profiles.model import Content, Profile, Retainer
from heatline.profiles.modules import ModuleNames, is_importable

_LEAST_SHARE = 0.1
_MOST_KINDS = 3
_LIKE_SIZE = 3  # the factor by which the size of a retainer may differ from that of a leak with no known block
_ARRAY_DATA = {"_multiarray_umath": "NumPy array data", "libc10": "PyTorch tensor data"}


def kinds(parts: Sequence[Part], profile: Profile) -> tuple[list[str], float]:
    """The largest first, such as `str` or "native memory from pyarrow"; and their share of what is known."""
    sizes: collections.Counter[str] = collections.Counter()
    for part in parts:
        contents = part.holding.contents
        if not contents and part.holding.stack:
            # Memory that no hook saw has the library that asked for it as its last frame.
            function = profile.functions[profile.frames[profile.stacks[part.holding.stack].frame].function]
            contents = [Content(_pool_name(function.file, profile), True, 1, 0)] if function.native else []
        for each in contents:
            sizes[_name(each)] += part.leak.bytes * each.bytes // sum(other.bytes for other in contents)
    whole = sum(part.leak.bytes for part in parts)
    del sizes[""]
    common = [(name, size) for name, size in sizes.most_common(_MOST_KINDS) if size >= _LEAST_SHARE * whole]
    return [name for name, _ in common], sum(size for _, size in common) / whole


def retainer(parts: Sequence[Part]) -> tuple[Retainer, bool] | None:
    """The one with most of its sampled objects, and True; else one of its size, since raw memory has no references."""
    sizes: collections.Counter[Retainer] = collections.Counter()
    for part in parts:
        known = part.process.retainers or []
        for each in part.holding.contents:
            if each.retainer is not None and each.retainer < len(known):
                sizes[known[each.retainer]] += each.bytes
    largest = max(parts, key=lambda part: part.leak.bytes).process
    leaked = sum(part.leak.bytes for part in parts if part.process is largest)
    for found, size in sizes.most_common(1):
        if size >= _LEAST_SHARE * leaked:
            return found, True
    in_objects: collections.Counter[int | None] = collections.Counter()
    for content in (each for holding in largest.holdings or () for each in holding.contents):
        in_objects[content.retainer] += content.bytes
    unexplained = (
        each for index, each in enumerate(largest.retainers or ()) if in_objects[index] < each.bytes / _LIKE_SIZE
    )
    alike = (each for each in unexplained if leaked / _LIKE_SIZE <= each.bytes <= leaked * _LIKE_SIZE)
    closest = min(alike, key=lambda each: abs(each.bytes - leaked), default=None)
    return (closest, False) if closest else None


def _pool_name(file: str, profile: Profile) -> str:
    """A package's libraries share one pool."""
    return ModuleNames(profile).package(file)[0] if is_importable(file) else file.rpartition("/")[2]


def _name(content: Content) -> str:
    if not content.native:
        return content.kind and f"`{content.kind}`"
    library = re.split(r"\.|-[0-9a-f]{8}\b", content.kind)[0]  # without a version, or the digest that a wheel adds
    return _ARRAY_DATA.get(library) or (f"native memory from {library}" if library else "native memory")
