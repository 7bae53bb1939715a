"""Small questions about syntax trees."""

import ast
from collections.abc import Iterable, Iterator

TRIES: tuple[type[ast.Try], ...] = (ast.Try, getattr(ast, "TryStar", ast.Try))  # `except*` is new in Python 3.11

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOPS = (ast.For, ast.While, ast.AsyncFor)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def path_of(node: ast.AST) -> str | None:
    """The text of a name, or of a chain of attributes on one."""
    if isinstance(node, ast.Attribute):
        return (owner := path_of(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def called_name(node: ast.AST) -> str | None:
    """The last word of what a call calls: `sqrt` for `math.sqrt(x)`."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return None


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in walk(nodes) if isinstance(node, ast.Name)}


def read(nodes: Iterable[ast.AST]) -> set[str]:
    """The names whose values are used, less those that a comprehension or a lambda binds for itself."""
    names: set[str] = set()
    for node in nodes:
        inner = read(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            inner = {node.id}
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            inner.add(node.target.id)
        elif isinstance(node, COMPREHENSIONS):
            inner = inner - mentioned(each.target for each in node.generators) | read([node.generators[0].iter])
        elif isinstance(node, ast.Lambda):
            inner = read([node.body]) - parameters(node) | read([node.args])
        names |= inner
    return names


def bound(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that are assigned, imported, defined or deleted in this scope itself."""
    names: set[str] = set()
    for node in nodes:
        match node:
            case ast.Name(ctx=ast.Store() | ast.Del()):
                names.add(node.id)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
                continue
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                names.add(name)
            case ast.comprehension():
                names |= bound([node.iter, *node.ifs])
                continue
        names |= bound(ast.iter_child_nodes(node))
    return names


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    given = function.args
    return {
        each.arg for each in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if each
    }


def number_in(node: ast.AST) -> int | float | None:
    """The value of a literal number, such as `-1` or `10**6`."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(op=ast.USub()) if (inner := number_in(node.operand)) is not None:
            return -inner
        case ast.BinOp(left=ast.Constant(value=int(base)), op=ast.Pow(), right=ast.Constant(value=int(power))):
            return int(base**power) if power < 100 else None
    return None


def same(first: ast.AST, second: ast.AST) -> bool:
    return ast.unparse(first) == ast.unparse(second)
