"""Make a candidate of what a model wrote."""

import ast
import textwrap

from heatline.agent.probe import LIBRARIES, syntax
from heatline.rewrite.candidate import Candidate, alias_in_file, indented
from heatline.rewrite.llm import screen
from heatline.rewrite.llm.blocks import code_in
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.verify.verifier import Refused
from heatline.source.syntax import UNPARSABLE, last_line, parse

_LONGEST_ANSWER = 100_000
_USUAL = {"np": "numpy", "pd": "pandas", "torch": "torch", "math": "math"}


def candidate_from(answer: str, region: CodeRegion, captured: Captured) -> Candidate:
    """Raises Refused unless it is code that may run."""
    if len(answer) > _LONGEST_ANSWER:
        raise Refused("the answer is too long")
    code, is_fenced = code_in(answer, region.source.text)
    try:
        statements = parse(code).body
    except UNPARSABLE as error:
        invalid = f"it is not valid Python: {getattr(error, 'msg', 'too deeply nested')}"
        raise Refused(invalid if is_fenced else "the answer is prose, not code") from None
    if reason := screen.objection(region, captured, statements):
        raise Refused(reason)

    lines = code.split("\n")
    imports: dict[str, str] = {}
    for statement in reversed(statements):
        is_alone = sum(other.lineno == statement.lineno for other in statements) == 1
        if isinstance(statement, ast.Import) and is_alone and all("." not in each.name for each in statement.names):
            imports |= {each.asname or each.name: each.name for each in statement.names}
            del lines[statement.lineno - 1 : last_line(statement)]
    lines = _without_copied_context(region, "\n".join(lines).strip("\n").split("\n"))
    statements = parse("\n".join(lines)).body
    if not statements:
        raise Refused("the answer holds no code")
    defined = syntax.bound([*region.source.tree.body, *region.scope.body, *statements])
    used = syntax.read(statements)
    for name in used - imports.keys():
        usual = None if name in defined else _USUAL.get(name)
        if module := next((each for each in screen.COMPUTING_MODULES if alias_in_file(region, each) == name), usual):
            imports[name] = module
    imports = {alias: module for alias, module in imports.items() if alias in used}
    for alias, module in imports.items():
        if module in LIBRARIES and module not in captured.installed and not captured.failure:
            raise Refused(f"it imports {module}, which is not installed")
        if alias in defined and alias_in_file(region, module) != alias:
            raise Refused(f"it imports {module} as `{alias}`, which the file uses for something else")
    return Candidate("The model's rewrite", tuple(indented(lines, region.source.indentation(region.main))), imports)


def _without_copied_context(region: CodeRegion, lines: list[str]) -> list[str]:
    """Small models often repeat the enclosing `def`, or the `return` after the region."""
    body, start, end = parse("\n".join(lines)).body, 0, len(lines)
    match body:
        case [ast.FunctionDef(name=name, body=inner), *_] if (
            name == getattr(region.scope, "name", None) and inner[0].lineno > 1
        ):
            body, start, end = inner, inner[0].lineno - 1, last_line(inner[-1])
    block = region.source.block_of(region.main)
    following = block[block.index(region.main) + 1 :]
    if following and len(body) > 1 and syntax.same(body[-1], following[0]):
        end = last_line(body[-2])
    return textwrap.dedent("\n".join(lines[start:end])).split("\n")
