"""What the rest of a file does with the variables that a region sets. Every answer errs on the safe side."""

import ast
from collections.abc import Sequence

from heatline.agent.probe import syntax
from heatline.rewrite.bindings import free_names
from heatline.source.syntax import Scope, Source, last_line

_SEES_ALL_VARIABLES = {"locals", "globals", "vars", "eval", "exec"}


def is_read_later(source: Source, statements: Sequence[ast.stmt], name: str) -> bool:
    """Whether any code can see the value that `name` has when these statements end."""
    scope = source.scope(statements[0])
    elsewhere = [node for node in ast.walk(scope) if isinstance(node, (*syntax.FUNCTIONS, ast.GeneratorExp))]
    if any(node is not scope and name in free_names(node) for node in elsewhere if not _is_within(node, statements)):
        return True
    if is_open_to_others(scope, name):
        return True
    node: ast.AST = statements[-1]
    while node is not scope:
        parent = source.parent(node)
        if isinstance(parent, syntax.TRIES) and name in syntax.read([*parent.handlers, *parent.finalbody]):
            return True
        if isinstance(node, ast.stmt):
            block = source.block_of(node)
            verdict = _first_use(block[block.index(node) + 1 :], name)
            # A `break` or a caught exception can skip the assignment that would end the value's life.
            if verdict or (verdict is False and parent is scope):
                return verdict
        if isinstance(parent, ast.While) and name in syntax.read([parent.test]):
            return True
        if isinstance(parent, syntax.LOOPS):
            is_target = not isinstance(parent, ast.While) and name in syntax.bound([parent.target])
            if not is_target and _first_use(parent.body, name):
                return True
        if name in syntax.read(getattr(parent, "orelse", [])) and not isinstance(parent, ast.If):
            return True
        node = parent
    return False


def is_open_to_others(scope: Scope, name: str) -> bool:
    """Whether code can reach a variable without naming it in this scope."""
    declared = (node.names for node in ast.walk(scope) if isinstance(node, ast.Global | ast.Nonlocal))
    return any(name in names for names in declared) or bool(syntax.mentioned([scope]) & _SEES_ALL_VARIABLES)


def _is_within(node: ast.AST, statements: Sequence[ast.stmt]) -> bool:
    return statements[0].lineno <= getattr(node, "lineno", 0) <= last_line(statements[-1])


def _first_use(statements: Sequence[ast.stmt], name: str) -> bool | None:
    """True if the value may be read, False if it is surely replaced first, None if neither."""
    for statement in statements:
        match statement:
            case ast.For() if name in syntax.bound([statement.target]):
                # The loop may not run at all, so what follows it can still see the old value.
                if name in syntax.read([statement.iter, *statement.orelse]):
                    return True
            case ast.For() | ast.While() | ast.If():
                head = statement.iter if isinstance(statement, ast.For) else statement.test
                if name in syntax.read([head]) or any(_first_use(b, name) for b in (statement.body, statement.orelse)):
                    return True
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                if name in syntax.read([statement.args, *statement.decorator_list]):
                    return True
            case _ if name in syntax.read([statement]):
                return True
            case ast.Assign() if name in syntax.bound(statement.targets):
                return False
    return None


def only_has_elements_shown(source: Source, statements: Sequence[ast.stmt], name: str) -> bool:
    """Whether a list that these statements make could be an array: all that is done with it is `len` and `print(x[i])`.

    Arithmetic on an element would not do, since NumPy's integers overflow.
    """
    scope = source.scope(statements[0])
    if any(isinstance(each, syntax.LOOPS) for each in source.ancestors(statements[0])):
        return False
    if syntax.mentioned([scope]) & _SEES_ALL_VARIABLES:
        return False
    for node in ast.walk(scope):
        if isinstance(node, ast.Name) and node.id == name and not _is_within(node, statements):
            use = source.parent(node)
            if isinstance(use, ast.Call) and syntax.path_of(use.func) == "len":
                continue
            if not isinstance(use, ast.Subscript) or type(syntax.number_in(use.slice)) is not int:
                return False
            shown = source.parent(use)
            is_printed = isinstance(shown, ast.Call) and syntax.path_of(shown.func) == "print"
            if not is_printed and not (isinstance(shown, ast.FormattedValue) and shown.conversion in (-1, ord("s"))):
                return False
    return True
