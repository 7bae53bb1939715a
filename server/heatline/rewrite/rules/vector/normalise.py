"""Bring a loop's body into the few forms that `statements` knows, without changing its meaning."""

import ast
from collections.abc import Sequence

from heatline.agent.probe import syntax


def normalised(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    result: list[ast.stmt] = []
    for position, statement in enumerate(body):
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                continue
            case ast.Continue():
                break
            case ast.If() if any(isinstance(node, ast.Continue) for node in _outside_loops(statement)):
                rest = body[position + 1 :]
                return [*result, _branch(statement.test, [*statement.body, *rest], [*statement.orelse, *rest])]
            case ast.If():
                result.append(_branch(statement.test, statement.body, statement.orelse))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                result += normalised([ast.Assign([target], value, lineno=0)])
            case ast.Assign(targets=[target], value=ast.BinOp(left, ast.Add() | ast.Sub() as op, right)) if syntax.same(
                target, left
            ) and isinstance(target, ast.Name | ast.Attribute | ast.Subscript):
                result += normalised([ast.AugAssign(target, op, right)])
            case ast.Assign(targets=[target], value=ast.BinOp(left, ast.Add(), right)) if syntax.same(
                target, right
            ) and isinstance(target, ast.Name | ast.Attribute | ast.Subscript):
                result += normalised([ast.AugAssign(target, ast.Add(), left)])
            case ast.AugAssign(
                target=ast.Name() as target, op=ast.Add(), value=ast.IfExp(test, value, ast.Constant(0) as zero)
            ) if type(zero.value) is int:
                result.append(ast.If(test, [ast.AugAssign(target, ast.Add(), value)], []))
            case _:
                result.append(statement)
    return result


def _outside_loops(node: ast.AST) -> list[ast.AST]:
    children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, syntax.LOOPS))
    return [node, *(inner for child in children for inner in _outside_loops(child))]


def _branch(test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> ast.stmt:
    """Two branches that do the same thing with different values become one statement."""
    yes, no = normalised(body), normalised(orelse)
    match yes, no:
        case [ast.Assign([ast.Subscript() as a], first)], [ast.Assign([b], second)] if syntax.same(a, b):
            return ast.Assign([a], ast.IfExp(test, first, second), lineno=0)
        case [ast.AugAssign(a, ast.Add() as op, first)], [ast.AugAssign(b, ast.Add(), second)] if syntax.same(a, b):
            return ast.AugAssign(a, op, ast.IfExp(test, first, second))
        case [ast.Expr(ast.Call(a, [first], []))], [ast.Expr(ast.Call(b, [second], []))] if syntax.same(a, b):
            return ast.Expr(ast.Call(a, [ast.IfExp(test, first, second)], []))
        case [], _:
            return ast.If(ast.UnaryOp(ast.Not(), test), no, [])
    return ast.If(test, yes, no)
