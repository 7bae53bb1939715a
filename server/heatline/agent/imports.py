"""Call back once the program has imported a module."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_callbacks: "dict[str, list[Callable[[Any], None]]]" = {}


def when_imported(name: str, callback: "Callable[[Any], None]") -> None:
    """The callback gets the module. Whatever it raises is dropped, since the program's import must not fail."""
    if name in sys.modules:
        _call(callback, sys.modules[name])
        return
    _callbacks.setdefault(name, []).append(callback)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _call(callback: "Callable[[Any], None]", module: "Any") -> None:
    try:  # noqa: SIM105 - importing contextlib would change the program's modules
        callback(module)
    except Exception:
        pass


class _Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _callbacks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for the module's own loader until the module runs."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in _callbacks.pop(name, ()):
            _call(callback, sys.modules.get(name, module))


_FINDER = _Finder()
