"""Heatline: a Python profiler that shows what each line costs. `docs/api.md` describes what is here."""

__version__ = "0.1.0"

# `import heatline` needs only the standard library, so each name is imported when it is first used.
_MODULES = {
    **dict.fromkeys(("profile", "start", "stop"), "api.blocks"),
    "HeatlineError": "errors",
    "Result": "api.result",
    "load_ipython_extension": "api.magics",
    "profile_ray": "api.ray_driver",
    "sizeof": "agent.sizes",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatline.agent.sizes import sizeof as sizeof
    from heatline.api.blocks import profile as profile
    from heatline.api.blocks import start as start
    from heatline.api.blocks import stop as stop
    from heatline.api.ray_driver import profile_ray as profile_ray
    from heatline.api.result import Result as Result
    from heatline.errors import HeatlineError as HeatlineError
else:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)

    def __dir__():
        return [*globals(), *_MODULES]
