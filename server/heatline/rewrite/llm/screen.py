"""Refuse a model's code, before it runs, if it reaches for anything that the region did not. This is no sandbox."""

import ast
from collections.abc import Iterator, Sequence

from heatline.agent.probe import syntax
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion

COMPUTING_MODULES = {
    "math", "cmath", "itertools", "functools", "collections", "heapq", "bisect", "statistics", "array", "re",
    "string", "datetime", "calendar", "fractions", "decimal", "copy", "random", "numpy", "pandas", "torch",
}  # fmt: skip
_FORBIDDEN_NAMES = {
    "open", "exec", "eval", "compile", "input", "breakpoint", "exit", "quit", "help",
    "globals", "locals", "vars", "getattr", "setattr", "delattr", "memoryview",
}  # fmt: skip
_FORBIDDEN_ATTRIBUTES = {
    "os", "sys", "io", "subprocess", "builtins", "modules", "importlib", "ctypes", "ctypeslib", "f2py", "testing",
    "system", "popen", "open", "read", "write", "eval", "query", "compile", "hub", "distributed", "multiprocessing",
    "load", "loads", "save", "savez", "savez_compressed", "dump", "savetxt", "loadtxt", "genfromtxt", "fromregex",
    "fromfile", "from_file", "tofile", "memmap", "lib", "utils", "jit", "ops", "serialization", "plot", "style",
}  # fmt: skip
_HARMLESS_CONVERSIONS = {"to_numpy", "to_list", "to_dict", "to_frame", "to_series", "to_records"}
_HARMLESS_CONVERSIONS |= {"to_numeric", "to_datetime", "to_timedelta"}
_FRAME_PREFIXES = ("_", "read_", "to_", "gi_", "cr_", "f_", "tb_")


def objection(region: CodeRegion, captured: Captured, statements: Sequence[ast.stmt]) -> str | None:
    """Why this code may not run, if it may not."""
    modules = {
        path for path, seen in captured.observed.items() if seen.type == "module" and seen.name not in COMPUTING_MODULES
    }
    for node in region.source.nodes:
        if isinstance(node, ast.alias):
            module = getattr(region.source.parent(node), "module", None) or node.name
            if module.partition(".")[0] not in COMPUTING_MODULES:
                modules |= syntax.bound([node])
    added = set(_reaches(statements, modules)) - set(_reaches(region.statements, modules))
    return f"it uses `{min(added)}`, which could do I/O, start a process or run other code" if added else None


def _reaches(statements: Sequence[ast.stmt], modules: set[str]) -> Iterator[str]:
    owners = {node.value for node in syntax.walk(statements) if isinstance(node, ast.Attribute)}
    for node in syntax.walk(statements):
        path = syntax.path_of(node) or ""
        if node not in owners and path.partition(".")[0] in modules:
            yield path
        match node:
            case ast.Import():
                yield from (each.name for each in node.names if not _is_computing(each.name))
            case ast.ImportFrom():
                imported = (f"{node.module}.{each.name}" for each in node.names)
                yield from (name for name in imported if node.level or not _is_computing(name))
            case ast.Name(id=name) if name in _FORBIDDEN_NAMES or name.startswith("__"):
                yield name
            case ast.Attribute(attr=name) if _is_forbidden(name) and path != "re.compile":
                yield name
            case ast.Global() | ast.Nonlocal():
                yield ast.unparse(node)


def _is_computing(module: str) -> bool:
    root, *inside = module.split(".")
    return root in COMPUTING_MODULES and not any(map(_is_forbidden, inside)) and "*" not in inside


def _is_forbidden(attribute: str) -> bool:
    return attribute in _FORBIDDEN_ATTRIBUTES or (
        attribute.startswith(_FRAME_PREFIXES) and attribute not in _HARMLESS_CONVERSIONS
    )
