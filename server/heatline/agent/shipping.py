"""Take the agent to an interpreter in which Heatline is not installed: as files, or as an archive in memory."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SOURCE = os.path.dirname(__file__)


def copy(parts: "Iterable[str]", package: "str | os.PathLike[str]") -> None:
    """Make the folder `package` a package with these modules and subpackages of the agent."""
    for part in ("__init__", *parts):
        is_package = os.path.isdir(source := os.path.join(SOURCE, part))
        folder = os.path.join(package, part) if is_package else package
        os.makedirs(os.path.join(folder, "__pycache__"), exist_ok=True)
        for path in [os.path.join(source, name) for name in os.listdir(source)] if is_package else [f"{source}.py"]:
            if path.endswith(".py"):
                copy_module(path, os.path.join(folder, os.path.basename(path)))


def copy_module(source: str, target: str) -> None:
    """With its bytecode, which a program in the same Python then need not make. That goes by the source's time."""
    from importlib.util import cache_from_source

    _copy_bytes(source, target)
    os.utime(target, ns=(os.stat(source).st_mtime_ns,) * 2)
    try:  # noqa: SIM105
        _copy_bytes(cache_from_source(source), cache_from_source(target))
    except OSError:
        pass  # it has not been compiled, or bytecode is kept elsewhere


def _copy_bytes(source: str, target: str) -> None:
    """Every run copies some thirty small files, for which this is quicker than `shutil`."""
    with open(source, "rb", buffering=0) as original, open(target, "wb") as file:
        file.write(original.read())


def archive(package: "str | os.PathLike[str]") -> "dict[str, bytes]":
    """The modules of a copy, by their relative names, such as ".journal.reader"."""
    from pathlib import Path

    names = {path: ("", *path.relative_to(package).with_suffix("").parts) for path in Path(package).rglob("*.py")}
    return {".".join(parts).replace(".__init__", ""): path.read_bytes() for path, parts in names.items()}


def load(modules: "dict[str, bytes]", name: str) -> "Any":
    """Import one module of an archive. Nothing stays in `sys.modules`, and the code names no file.

    So Ray sends the functions of such a module whole, this one too, where it would else expect a node to import them.
    """
    from importlib import import_module, machinery

    package = "_heatline_archive"

    class Importer:
        def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
            if name.startswith(package) and name[len(package) :] in modules:
                is_package = any(other.startswith(f"{name[len(package) :]}.") for other in modules)
                return machinery.ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
            return None

        def create_module(self, spec: object) -> None:
            return None

        def exec_module(self, module: "Any") -> None:
            module.__file__ = "<heatline>"
            exec(compile(modules[module.__name__[len(package) :]], module.__file__, "exec"), vars(module))

    sys.meta_path.insert(0, importer := Importer())
    try:
        return import_module(f"{package}.{name}")
    finally:
        sys.meta_path.remove(importer)
        for each in modules:
            sys.modules.pop(package + each, None)
