"""`%heatline` and `%%heatline`, for IPython and Jupyter."""

import ast
import html
import re
from collections.abc import Callable
from typing import Any

from heatline.api.blocks import profile
from heatline.api.result import Result
from heatline.errors import HeatlineError

_OPTION = re.compile(r"""\s*(?:(--cpu-only|--web)(?=\s|$)|(?:-o|--output)[ =]+("[^"]+"|'[^']+'|\S+))""")
_USAGE = "the options are --cpu-only, --web and -o FILE"
_FRAME_STYLE = "width:100%;height:720px;border:0"


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.core.magic import needs_local_scope, no_var_expand

    def heatline(line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> Any:
        """Profile a statement or a cell, and show each line's time and memory.

        %heatline [--cpu-only] [--web] [-o FILE] STATEMENT

        --cpu-only leaves memory out, --web shows the interactive report, and -o saves the profile.
        """
        __tracebackhide__ = True  # IPython then leaves this frame out of the cell's traceback
        try:
            return _profile(shell, line, cell, shell.user_ns if local_ns is None else local_ns)
        except HeatlineError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(needs_local_scope(no_var_expand(heatline)), "line_cell")


def _profile(shell: Any, line: str, cell: str | None, names: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    flags, output = set(), None
    while option := _OPTION.match(line):
        flags.add(option[1])
        output = option[2].strip("\"'") if option[2] else output
        line = line[option.end() :]
    if line.lstrip().startswith("--") or (cell is not None and line.partition("#")[0].strip()):
        raise HeatlineError("usage", f"{line.split()[0]} is not an option", _USAGE)
    if not (cell or line).strip():
        remedy = f"give a statement, or use %%heatline on a cell; {_USAGE}"
        raise HeatlineError("usage", "there is nothing to profile", remedy)
    run = _compile(shell, line, cell, names)
    profiler = profile(output=output, cpu_only="--cpu-only" in flags, quiet=True)
    result = profiler.__enter__()
    try:
        return run()
    finally:
        profiler.finish()
        _show(result, in_full="--web" in flags)


def _compile(shell: Any, line: str, cell: str | None, names: dict[str, Any]) -> Callable[[], Any]:
    """As in any cell, a last expression gives the value, unless a semicolon follows it."""
    # The comment stands for the magic's own line, so that lines keep the numbers that they have in the cell.
    text = line.strip() if cell is None else f"# %%heatline\n{cell}"
    lead = "" if cell is None else "# %%heatline\n" + "\n" * cell.count("\n", 0, len(cell) - len(cell.lstrip()))
    code = lead + shell.transform_cell(cell or text)
    is_counted = shell.history_manager and len(shell.history_manager.input_hist_raw) == shell.execution_count
    name = shell.compile.cache(code, shell.execution_count - bool(is_counted), raw_code=text)
    tree = shell.transform_ast(shell.compile.ast_parse(code, filename=name))
    has_value = bool(tree.body) and isinstance(tree.body[-1], ast.Expr) and not code.rstrip().endswith(";")
    last = shell.compile(ast.Expression(tree.body.pop().value), name, "eval") if has_value else None
    body = shell.compile(tree, name, "exec")

    def run() -> Any:
        __tracebackhide__ = True
        exec(body, shell.user_global_ns, names)
        return eval(last, shell.user_global_ns, names) if last else None

    return run


def _show(result: Result, *, in_full: bool) -> None:
    from IPython.display import publish_display_data

    bundle = result._repr_mimebundle_()
    if in_full:
        page = html.escape(result.as_html())
        bundle["text/html"] = f'<iframe sandbox="allow-scripts" style="{_FRAME_STYLE}" srcdoc="{page}"></iframe>'
    publish_display_data(bundle)
