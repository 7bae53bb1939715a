"""How the page names files and sorts functions, in a profile and in a comparison alike."""

import re
from pathlib import PurePosixPath
from typing import Literal

from heatline.profiles import scope as scopes
from heatline.profiles.model import GPU_FILE, Function, Scope
from heatline.source.paths import is_absolute, short_path

FunctionKind = Literal["own", "library", "native", "gpu"]
_STANDARD_LIBRARY = re.compile(r".*/(?:lib/python3\.\d+t?|Lib)/(?!(?:site|dist)-packages/)")


def kind_of(function: Function, scope: Scope) -> FunctionKind:
    if function.native:
        return "gpu" if function.file == GPU_FILE else "native"
    return "own" if scopes.includes_function(scope, function) else "library"


def short_name(file: str, scope: Scope) -> str:
    name = _STANDARD_LIBRARY.sub("", short_path(file, scope.roots))
    return PurePosixPath(name).name if is_absolute(name) else name
