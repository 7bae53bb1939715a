"""Make a kernel's symbol readable."""

import functools
from collections.abc import Callable

from heatline.record.journal.outline import outline

_LONGEST = 240
_NOISE = ("(anonymous namespace)::", "at::native::")


@functools.lru_cache(maxsize=1 << 14)
def readable(symbol: str) -> str:
    """Without its return type and parameters. Template arguments stay, since they often name the operation."""
    name = symbol
    if symbol.startswith("_Z"):
        name = _without_parameters(_demangler()(symbol)).removeprefix("void ")
        for noise in _NOISE:
            name = name.replace(noise, "")
    return name if len(name) <= _LONGEST else name[: _LONGEST - 3] + "..."


def _without_parameters(signature: str) -> str:
    depth = 0
    for position in reversed(range(len(signature) if signature.endswith(")") else 0)):
        depth += (signature[position] == ")") - (signature[position] == "(")
        if not depth:
            return signature[:position]
    return signature


@functools.cache
def _demangler() -> Callable[[str], str]:
    """Where there is no C++ library, as on Windows, names are only outlined."""
    import ctypes

    try:
        library = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return outline
    call = library["__cxa_demangle"]
    call.restype = ctypes.c_void_p

    def demangle(symbol: str) -> str:
        address = call(symbol.encode(), None, None, None)
        name = ctypes.string_at(address).decode(errors="replace") if address else symbol
        ctypes.CDLL(None).free(ctypes.c_void_p(address))
        return name

    return demangle
