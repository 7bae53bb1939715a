"""Tell the loop of a heartbeat or an idle worker from that of a slow job, by its source: their samples are alike."""

import ast
import functools
import re
from collections.abc import Iterator

from heatline.profiles import blocking
from heatline.profiles.model import Profile
from heatline.profiles.stacks import Line
from heatline.source.outline import Block, find_blocks

_SLEEPS = re.compile(r"\bsleep\(")
_ENDLESS = re.compile(r"(itertools\.)?(count|cycle)\(")
_FLAG_METHODS = ("is_set", "isSet", "wait", "is_alive", "done", "cancelled", "is_closing", "is_running", "stopped")


class Loops:
    def __init__(self, profile: Profile) -> None:
        self._blocks = functools.cache(lambda file: find_blocks(profile.sources.get(file, "")))
        self._texts = functools.cache(profile.line_texts)
        self.heartbeat = functools.cache(self._heartbeat)

    def waits_for_job(self, line: Line) -> bool:
        """Whether it fetches the next piece of work, in a loop that goes on until something else stops it."""
        block = self._block(line) if blocking.takes_job(self._code(line)) else None
        return block is not None and block.keyword == "while"

    def _heartbeat(self, line: Line | None) -> Line | None:
        """For a sleep in a loop that serves nobody and never ends by itself, the first line of that loop."""
        if line is None or not _SLEEPS.search(self._code(line)) or not (block := self._block(line)):
            return None
        file, numbers = line[0], range(block.first_line, block.last_line + 1)
        code = (self._code((file, number)) for number in numbers)
        if any(blocking.takes_job(text) or blocking.hands_on_result(text) for text in code):
            return None
        loop = _parse("\n".join(self._texts(file).get(number, "") for number in numbers))
        return (file, block.first_line) if loop and _is_endless(loop) else None

    def _block(self, line: Line) -> Block | None:
        """The innermost function or loop around this line."""
        around = (each for each in reversed(self._blocks(line[0])) if each.first_line <= line[1] <= each.last_line)
        return next(around, None)

    def _code(self, line: Line) -> str:
        return self._texts(line[0]).get(line[1], "").partition("#")[0]


def _parse(text: str) -> ast.While | ast.For | None:
    try:
        node = ast.parse(f"if True:\n{text}" if text[:1].isspace() else text).body[0]
    except (SyntaxError, ValueError, IndexError, RecursionError):
        return None  # such as syntax that is newer than Heatline's own Python
    node = node.body[0] if isinstance(node, ast.If) else node
    return node if isinstance(node, ast.While | ast.For) else None


def _is_endless(loop: ast.While | ast.For) -> bool:
    """Whether only an error, a cancellation or a flag that others set can end it."""
    exits = [guards for statement in loop.body for guards in _exits(statement, (), may_break=True)]
    if isinstance(loop, ast.While):
        exits.append((loop.test,))
    elif not _ENDLESS.match(ast.unparse(loop.iter)):
        return False
    tested = {node for guards in exits for test in guards for node in ast.walk(test)}
    named = (node for node in ast.walk(loop) if isinstance(node, ast.Name | ast.Attribute))
    touched = {ast.unparse(node) for node in named if node not in tested}
    return all(any(_tests_flag(test, touched) for test in guards) for guards in exits)


def _exits(node: ast.AST, guards: tuple[ast.expr, ...], *, may_break: bool) -> Iterator[tuple[ast.expr, ...]]:
    """For each statement that leaves the loop, the conditions that lead to it."""
    if isinstance(node, ast.Return) or (may_break and isinstance(node, ast.Break)):
        yield guards
    elif not isinstance(node, ast.ExceptHandler | ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
        guards = (*guards, node.test) if isinstance(node, ast.If) else guards
        may_break = may_break and not isinstance(node, ast.While | ast.For | ast.AsyncFor)
        for child in ast.iter_child_nodes(node):
            yield from _exits(child, guards, may_break=may_break)


def _tests_flag(test: ast.expr, touched: set[str]) -> bool:
    """Whether it only reads state that the rest of the loop, which names all in `touched`, leaves alone."""
    match test:
        case ast.Constant():
            return True
        case ast.Name() | ast.Attribute():
            return ast.unparse(test) not in touched
        case ast.UnaryOp(operand=flag) | ast.Subscript(value=flag):
            return _tests_flag(flag, touched)
        case ast.Compare(left=flag, ops=[ast.Is() | ast.IsNot()]):
            return _tests_flag(flag, touched)
        case ast.Call(func=ast.Attribute(value=flag, attr=method)):
            return method in _FLAG_METHODS and (ast.unparse(flag) == "self" or _tests_flag(flag, touched))
        case ast.BoolOp(values=parts):
            return all(_tests_flag(part, touched) for part in parts)
    return False
