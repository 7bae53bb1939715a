"""Keep the probe from calling the program's mocks, such as a test's patch of `os.replace` or `uuid.uuid4`."""

import genericpath
import json
import os
import signal
import types
import uuid
from collections.abc import Iterable
from typing import Any

_OFTEN_PATCHED = (os, os.path, genericpath, json, signal, uuid)


def detach(users: Iterable[types.ModuleType]) -> None:
    """Give these modules copies of the often patched ones, as they are now. The copies use only each other."""
    copies = {id(module): types.ModuleType(module.__name__) for module in _OFTEN_PATCHED}
    namespaces = {id(vars(module)): vars(copies[id(module)]) for module in _OFTEN_PATCHED}

    def copied(value: Any) -> Any:
        if type(value) is not types.FunctionType or id(value.__globals__) not in namespaces:
            return copies.get(id(value), value)
        namespace = namespaces[id(value.__globals__)]
        function = types.FunctionType(value.__code__, namespace, None, value.__defaults__, value.__closure__)
        function.__kwdefaults__ = value.__kwdefaults__
        return function

    for module in _OFTEN_PATCHED:
        vars(copies[id(module)]).update({name: copied(value) for name, value in vars(module).items()})
    for user in users:
        vars(user).update({name: copies[id(value)] for name, value in vars(user).items() if id(value) in copies})
