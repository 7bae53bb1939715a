"""The optional parts of an install, which `pyproject.toml` calls extras."""

from importlib.util import find_spec

from heatline.errors import HeatlineError

MODULES = {
    "optimize": ("cloudpickle",),
    "llm": ("cloudpickle", "httpx2", "openai", "socksio"),
    "lsp": ("cloudpickle", "lsprotocol", "pygls"),
    "traces": ("google", "google.protobuf", "numpy", "xlsxwriter"),
    "yaml": ("yaml",),
}


def require(extra: str, task: str) -> None:
    """Call it before the task starts, so that the user loses no work for want of a package.

    It imports none of them: NumPy starts threads as it is imported, and those would take a program's signals.
    """
    if not all(map(find_spec, MODULES[extra])):
        remedy = f'install it with `pip install "heatline[{extra}]"`'
        raise HeatlineError("missing-extra", f"{task} needs Heatline's extra {extra!r}", remedy)
