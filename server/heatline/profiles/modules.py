"""The names by which a program imports its files."""

import functools
import os
import re

from heatline.profiles.model import Profile

_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|[^/]+\.(?:egg|whl|pyz|pex))/")
_STANDARD = re.compile(r".*/(?:lib(?:64)?/(?:python|pypy)\d\.\d+t?(?:/lib-dynload)?|python\d+t?\.zip|Lib|DLLs)/")
_FROZEN = re.compile(r"<frozen ([\w.]+)>")


def has_file(file: str) -> bool:
    """Frozen and generated code, such as `<frozen abc>` or a dataclass's `<string>`, has none."""
    return not file.startswith("<")


def is_importable(file: str) -> bool:
    """Whether a shared library belongs to a package, and not to the system."""
    return bool(_INSTALLED.match(file)) or "/lib-dynload/" in file or "/DLLs/" in file


def is_standard(file: str) -> bool:
    return not has_file(file) or bool(_STANDARD.match(file) and not _INSTALLED.match(file))


class ModuleNames:
    def __init__(self, profile: Profile) -> None:
        self._files = {function.file for function in profile.functions}
        self._import_root = functools.cache(self._find_import_root)

    def module(self, file: str) -> str:
        """Such as `fastapi.encoders`."""
        if not has_file(file):
            return frozen[1] if (frozen := _FROZEN.fullmatch(file)) else "(no file)"
        parts = [part.partition(".")[0] for part in file.removeprefix(self._import_root(file)).split("/")]
        return ".".join(parts).removesuffix(".__init__")

    def package(self, file: str) -> tuple[str, str]:
        """The name at the top level, and its folder or its one file."""
        name = self.module(file).partition(".")[0]
        if not has_file(file):
            return name, file
        root = self._import_root(file)
        return name, root + file.removeprefix(root).partition("/")[0]

    def _find_import_root(self, file: str) -> str:
        """The entry of `sys.path` that the file was found under, with a slash at its end."""
        if known := _INSTALLED.match(file) or _STANDARD.match(file):
            return known[0]
        folder, slash, _ = file.rpartition("/")
        while folder and ((marker := f"{folder}/__init__.py") in self._files or os.path.exists(marker)):
            folder, slash, _ = folder.rpartition("/")
        return folder + slash
