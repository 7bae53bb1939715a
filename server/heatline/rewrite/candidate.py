"""New text for a region, and how it is laid out in the file."""

import ast
import enum
import io
import itertools
import keyword
import re
import textwrap
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from heatline.agent.probe import syntax
from heatline.rewrite import bindings
from heatline.rewrite.interface import Edit
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion
from heatline.source.syntax import Source, last_line, parse

_USUAL_ALIASES = {"numpy": "np", "pandas": "pd"}
_LINE_WIDTH = 100


class Inapplicable(Exception):
    """A rule cannot rewrite this region. The message says why, and is empty if the rule has nothing to do with it."""


class Digits(enum.Enum):
    """What a candidate is meant to do to floats. The verifier holds it to that."""

    HIDDEN = enum.auto()  # squares may differ in their last bit, which `heatline.rewrite.digits` shows no use to see
    EXACT = enum.auto()
    ROUNDED = enum.auto()


@dataclass(frozen=True)
class Candidate:
    title: str  # such as "Vectorise this loop"
    lines: tuple[str, ...]  # in place of the region's, indented as they will be
    imports: Mapping[str, str] = field(default_factory=dict)  # the modules that it uses, by alias
    guard: str = ""  # in words, when the original remains for other inputs
    digits: Digits = field(default=Digits.EXACT, compare=False)

    def statements(self) -> list[ast.stmt]:
        return parse_indented(self.lines)

    def edits(self, region: CodeRegion) -> tuple[Edit, ...]:
        """The changed lines alone, and the imports that the file lacks."""
        old, new, start = region.lines, list(self.lines), region.first_line - 1
        while old and new and old[0] == new[0]:
            old, new, start = old[1:], new[1:], start + 1
        lacking = {alias: name for alias, name in self.imports.items() if alias_in_file(region, name) != alias}
        return (*([_import_edit(region, lacking)] if lacking else []), Edit(start, start + len(old), tuple(new)))


class Names:
    """Gives a candidate names that the file does not use, and its aliases for libraries."""

    def __init__(self, region: CodeRegion, captured: Captured) -> None:
        self.imports: dict[str, str] = {}
        self._region = region
        self._installed = captured.installed
        outer = map(bindings.own_names, bindings.visible_scopes(region.source, region.main))
        self._taken = syntax.mentioned([region.scope]).union(*outer, bindings.BUILT_IN, keyword.kwlist)

    def fresh(self, wanted: str) -> str:
        """In a module that others import, it is a name that `import *` leaves out."""
        wanted = re.sub(r"\W+", "_", wanted).strip("_").removeprefix("self_") or "values"
        return self._unused(f"_{wanted}" if self._region.is_exported else wanted)

    def _unused(self, wanted: str) -> str:
        name = next(name for n in range(1, 1000) if (name := wanted if n == 1 else f"{wanted}{n}") not in self._taken)
        self._taken.add(name)
        return name

    def unshared(self, first: str, second: str, *, are_arrays: bool) -> str:
        """A test that writing to one of two containers does not change the other."""
        if are_arrays:
            return f"not {self.library('numpy')}.may_share_memory({first}, {second})"
        return f"{first} is not {second}"

    def library(self, name: str) -> str:
        if name not in self._installed:
            raise Inapplicable(f"{name} is not installed in the program's environment")
        known = alias_in_file(self._region, name) or next((a for a, n in self.imports.items() if n == name), None)
        alias = known or self._unused(_USUAL_ALIASES.get(name, name))
        self.imports[alias] = name
        return alias


def alias_in_file(region: CodeRegion, module: str) -> str | None:
    """The name under which the region can count on finding a module."""
    for scope in bindings.visible_scopes(region.source, region.main):
        for statement in scope.body:
            if isinstance(statement, ast.Import) and statement.lineno < region.first_line:
                for each in statement.names:
                    if each.name == module and region.is_fixed(alias := each.asname or each.name):
                        return alias
    return None


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def parse_indented(lines: Sequence[str]) -> list[ast.stmt]:
    if not _starts_indented(lines):
        return parse("\n".join(lines)).body
    wrapper = parse("\n".join(["if True:", *lines])).body
    return [*getattr(wrapper[0], "body", []), *wrapper[1:]]


def indented(lines: Sequence[str], by: str, *, after: str = "") -> list[str]:
    """Lines inside a string keep their text."""
    in_string = {
        number
        for node in syntax.walk(parse_indented(["", *lines] if lines and not _starts_indented(lines) else lines))
        if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes))
        for number in range(node.lineno + 1, last_line(node) + 1)
    }
    return [
        line if number in in_string or not line.strip() else after + by + line.removeprefix(after)
        for number, line in enumerate(lines, 2)
    ]


def _starts_indented(lines: Sequence[str]) -> bool:
    return next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")[:1].isspace()


def styled(code: str, source: Source) -> list[str]:
    """Generated code without its needless brackets, in the file's quotes and indentation."""
    lines, prefers_double_quotes = [], source.text.count('"') >= source.text.count("'")
    for line in ast.unparse(parse(code)).split("\n"):
        depth = (len(line) - len(line.lstrip())) // 4
        line = re.sub(r"\b(all|any)\(\((.* for .*)\)\)$", r"\1(\2)", line)  # 3.11 brackets a generator twice
        if prefers_double_quotes and '"' not in line and "\\" not in line:
            line = line.replace("'", '"')
        lines.append(source.indent_step * depth + line.lstrip())
    return lines


def guarded(region: CodeRegion, conditions: Sequence[str], fast: Sequence[str], original: Sequence[str]) -> list[str]:
    """`fast`, which is not yet indented, in place of `original`; or each in a branch, if there are conditions."""
    source, margin = region.source, region.source.indentation(region.main)
    if not conditions:
        return indented([*comments_in(original), *fast], margin)
    step = source.indent_step
    tests = [styled(f"({condition})", source)[0] for condition in conditions]
    tests = [f"({test})" if isinstance(expression(test), ast.BoolOp | ast.IfExp) else test for test in tests]
    head = [f"if {' and '.join(tests)}:"]
    if len(margin + head[0]) > _LINE_WIDTH and len(tests) > 1:
        head = ["if (", step + tests[0], *(f"{step}and {test}" for test in tests[1:]), "):"]
    otherwise = [f"{margin}else:", *indented(original, step, after=margin)] if original else []
    return [*(margin + line for line in head), *indented(fast, margin + step), *otherwise]


def comments_in(lines: Sequence[str]) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(textwrap.dedent("\n".join(lines)) + "\n").readline)
    try:
        return [token.string for token in tokens if token.type == tokenize.COMMENT]
    except (tokenize.TokenError, SyntaxError):
        return []


def _import_edit(region: CodeRegion, imports: Mapping[str, str]) -> Edit:
    """After the imports at the top of the file, else before its first code."""
    body = region.source.tree.body
    lines = [f"import {name}" if alias == name else f"import {name} as {alias}" for alias, name in imports.items()]
    head = [] if ast.get_docstring(region.source.tree) is None else body[:1]
    head += itertools.takewhile(lambda each: isinstance(each, ast.Import | ast.ImportFrom), body[len(head) :])
    if head:
        line = last_line(head[-1])
        is_set_apart = not region.source.lines[line].strip()
        return Edit(line, line, ("", *lines, *([] if is_set_apart else [""])))
    line = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
    is_definition = isinstance(body[0], ast.FunctionDef | ast.ClassDef)
    while is_definition and line > 2 and region.source.lines[line - 1].startswith("#"):
        line -= 1  # that comment belongs to the definition; the first two lines may name the interpreter or encoding
    return Edit(line, line, (*lines, "", "") if is_definition else (*lines, ""))
