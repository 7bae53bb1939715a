"""A Python file: its text and its syntax tree."""

import ast
import importlib.util
import warnings
from collections.abc import Iterator
from pathlib import Path

from heatline.agent.probe import sites
from heatline.errors import HeatlineError

Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


class Source:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.may_be_imported = True
        """Whether other files can reach its variables and functions."""
        self.text = text
        self.lines = text.split("\n")
        self.tree = parse(text)
        self._parents = {child: parent for parent in ast.walk(self.tree) for child in ast.iter_child_nodes(parent)}

    @classmethod
    def read(cls, file: str) -> "Source":
        try:
            return cls(file, importlib.util.decode_source(Path(file).read_bytes()))
        except OSError as error:
            raise HeatlineError("cannot-read", f"cannot read {file}: {error.strerror}", "check the path") from error
        except (SyntaxError, ValueError, RecursionError) as error:
            raise HeatlineError(
                "cannot-parse",
                f"cannot parse {file}: {error}",
                "if that is newer syntax, install Heatline in a Python as new",
            ) from error

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def scope_of(self, node: ast.AST) -> Scope:
        return next(each for each in self.ancestors(node) if isinstance(each, Scope))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parent(statement), field, []) for field in ("body", "orelse", "finalbody"))
        return next(block for block in blocks if statement in block)

    def indentation(self, node: ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def has_own_lines(self, statement: ast.stmt) -> bool:
        return sites.has_own_lines(self.lines, statement)

    @property
    def indent_step(self) -> str:
        for node in self.tree.body:
            if (body := getattr(node, "body", None)) and body[0].lineno > node.lineno and self.indentation(body[0]):
                return self.indentation(body[0])
        return "    "

    @property
    def prefers_double_quotes(self) -> bool:
        return self.text.count('"') >= self.text.count("'")


def last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno
