"""Wrap a function of any kind, so that its calls are counted and recorded."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TextIO, TypeVar, cast

from heatline.api.calls import Calls

Function = TypeVar("Function", bound=Callable[..., Any])

_METHODS_OF_CACHES = ("cache_info", "cache_clear")  # they belong to its class, so `wraps` misses them


def decorate(function: Function, cpu_only: bool, stream: TextIO | None, precision: int) -> Function:
    if isinstance(function, staticmethod | classmethod):
        return cast(Function, type(function)(decorate(function.__func__, cpu_only, stream, precision)))
    calls = Calls(function, cpu_only, stream, precision)

    def call(*arguments: Any, **keywords: Any) -> Any:
        with calls:
            return function(*arguments, **keywords)

    def generate(*arguments: Any, **keywords: Any) -> Any:
        with calls:
            return (yield from function(*arguments, **keywords))

    async def wait(*arguments: Any, **keywords: Any) -> Any:
        with calls:
            return await function(*arguments, **keywords)

    async def generate_and_wait(*arguments: Any, **keywords: Any) -> Any:
        with calls:
            generator = function(*arguments, **keywords)
            step = _first_step(generator)
            while True:  # there is no `yield from` here
                try:
                    value = await step
                except StopAsyncIteration:
                    return
                try:
                    step = generator.asend((yield value))
                except BaseException as error:
                    step = generator.athrow(error)

    wrapper: Callable[..., Any] = call
    if inspect.isasyncgenfunction(function):
        wrapper = generate_and_wait
    elif inspect.iscoroutinefunction(function):
        wrapper = wait
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    for name in _METHODS_OF_CACHES:
        if hasattr(function, name):
            setattr(wrapper, name, getattr(function, name))
    return cast(Function, functools.wraps(function)(wrapper))


def _first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hide it from the event loop, which would else close it while its wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
