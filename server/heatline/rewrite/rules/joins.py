"""Join two lists through a dictionary, in place of comparing every pair."""

import ast
from collections.abc import Iterator

from heatline.agent.probe import syntax
from heatline.rewrite.candidate import Candidate, Inapplicable, Names, guarded, styled
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.rules import editing


def candidates(region: CodeRegion, captured: Captured) -> Iterator[Candidate]:
    outer, inner, test = _find_join(region.main)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        test = test.values[0]
    match test:
        case ast.Compare(
            ast.Subscript(ast.Name(a), ast.Constant()) as left,
            [ast.Eq()],
            [ast.Subscript(ast.Name(b), ast.Constant()) as right],
        ):
            keys = {a: left, b: right}
        case _:
            raise Inapplicable
    variables = [ast.unparse(loop.target) for loop in (outer, inner)]
    paths = [syntax.path_of(loop.iter) or "" for loop in (outer, inner)]
    if (
        len(keys) < 2
        or set(keys) != set(variables)
        or any(getattr(captured.observed.get(path), "type", "") != "list" for path in paths)
    ):
        raise Inapplicable
    changed = editing.changed_paths(region)
    stores = [
        node.id for node in ast.walk(region.main) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    changes_rows = any(
        isinstance(node, ast.Subscript)
        and not isinstance(node.ctx, ast.Load)
        and syntax.mentioned([node.value]) & set(stores)
        for node in ast.walk(region.main)
    )
    if (
        changed is None
        or changes_rows
        or editing.may_be_aliased(region, changed)
        or any(stores.count(name) > 1 for name in variables)
        or set(paths) & changed
    ):
        raise Inapplicable("it could change the lists that it joins")
    if isinstance(inner, ast.For) and region.is_read_later(variables[1]):
        raise Inapplicable(f"`{variables[1]}` is used after the loop")

    index, row = Names(region, captured).fresh(f"{paths[1].rpartition('.')[2]}_by_key"), variables[1]
    build = (
        f"{index} = {{}}\nfor {row} in {paths[1]}:\n    {index}.setdefault({ast.unparse(keys[row])}, []).append({row})"
    )
    if not isinstance(inner, ast.For) and row in syntax.mentioned([region.scope]) - syntax.mentioned(
        [region.main]
    ) | set(filter(region.is_read_later, [row])):
        raise Inapplicable(f"`{row}` has another meaning outside the comprehension")
    margin = region.source.indentation(region.main)
    loop = editing.main_lines(region, {inner.iter: f"{index}.get({editing.text_of(region, keys[variables[0]])}, ())"})
    tests = [_has_plain_keys(captured, path, keys[name]) for path, name in zip(paths, variables, strict=True)]
    fast = [*styled(build, region.source), *(line.removeprefix(margin) for line in loop)]
    lines = guarded(
        region, [f"type({paths[0]}) is type({paths[1]}) is list", *tests], fast, editing.main_lines(region, {})
    )
    yield Candidate("Join through a dictionary", (*editing.prelude_lines(region), *lines), guard="keys of other types")


Loop = ast.For | ast.comprehension


def _find_join(main: ast.stmt) -> tuple[Loop, Loop, ast.expr]:
    match main:
        case ast.For(body=[*_, ast.For(body=[ast.If(test, _, [])], orelse=[]) as inner]):
            return main, inner, test
        case ast.Assign(value=ast.ListComp(generators=[outer, joined])) | ast.Return(
            ast.ListComp(generators=[outer, joined])
        ) if joined.ifs:
            return outer, joined, joined.ifs[0]
    raise Inapplicable


def _has_plain_keys(captured: Captured, path: str, key: ast.Subscript) -> str:
    seen, field = captured.observed[path], ast.unparse(key.slice)
    if seen.items == ("dict",):
        return f"all(type(row) is dict and type(row.get({field})) in (int, str) for row in {path})"
    if len(seen.rows) == 1 and field.isdigit():
        is_row = f"type(row) is {seen.rows[0]} and len(row) > {field}"
        return f"all({is_row} and type(row[{field}]) in (int, str) for row in {path})"
    raise Inapplicable(f"the rows of {path} are not dictionaries or tuples")
