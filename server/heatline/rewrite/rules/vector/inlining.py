"""Calls inside the loop: of well-known functions, and of a lambda that is written in place.

The body of a named function is never copied into the loop, since replacing or editing the function must still work.
"""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from heatline.agent.probe import syntax
from heatline.rewrite.candidate import Inapplicable
from heatline.rewrite.rules.vector import calls
from heatline.rewrite.rules.vector.values import Value

if TYPE_CHECKING:
    from heatline.rewrite.rules.vector.expressions import Expressions, Symbolic


def applied(expressions: "Expressions", function: ast.expr, arguments: "Sequence[Symbolic]") -> Value:
    is_hidden = isinstance(function, ast.Name) and function.id in expressions.variables
    if not is_hidden and (name := expressions.inputs.function(function)):
        return calls.call(expressions.plan, name, ast.unparse(function), list(map(expressions.as_value, arguments)))
    if not isinstance(function, ast.Lambda):
        is_helper = syntax.path_of(function) in expressions.plan.region.helpers
        raise Inapplicable(f"it calls {ast.unparse(function)}{', whose logic must stay in one place' * is_helper}")
    names = [each.arg for each in function.args.args]
    if len(names) != len(arguments) or syntax.parameters(function) != set(names):
        raise Inapplicable("it calls a lambda with default or extra arguments")
    outer = dict(expressions.variables)
    expressions.inlining += 1
    for name, argument in zip(names, arguments, strict=True):
        expressions.bind(ast.Name(name), argument)
    result = expressions.value(function.body)
    expressions.variables, expressions.inlining = outer, expressions.inlining - 1
    return result
