"""What kind of value an expression has, as far as the source shows it. A profile records no types."""

import ast
import enum
import functools
from collections.abc import Iterator, Sequence

from heatline.source.keeping import assignments
from heatline.source.syntax import Definition, Source, method_name

_MOST_STEPS = 6


class ValueKind(enum.Enum):
    LIST = enum.auto()  # or a tuple
    TEXT = enum.auto()  # or bytes
    ARRAY = enum.auto()
    OTHER = enum.auto()


_BY_NAME = {
    **dict.fromkeys(("list", "tuple", "sorted", "typing.List", "typing.Tuple"), ValueKind.LIST),
    **dict.fromkeys(("str", "bytes", "repr"), ValueKind.TEXT),
    **dict.fromkeys(("set", "frozenset", "dict", "range", "int", "float", "len", "bytearray"), ValueKind.OTHER),
}
_BY_METHOD = {
    **dict.fromkeys(("split", "splitlines", "readlines", "tolist", "to_list"), ValueKind.LIST),
    **dict.fromkeys(("format", "decode", "encode", "read", "read_text", "lower", "upper", "strip"), ValueKind.TEXT),
}
_ARRAY_LIBRARIES = ("numpy.", "torch.")

Origin = tuple[Source, ast.expr]


class Kinds:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def of(self, source: Source, node: ast.expr, steps: int = _MOST_STEPS) -> ValueKind | None:
        """None if the source does not say, or says several things."""
        if not steps:
            return None
        match node:
            case ast.List() | ast.ListComp() | ast.Tuple():
                return ValueKind.LIST
            case ast.JoinedStr() | ast.Constant(value=str() | bytes()):
                return ValueKind.TEXT
            case ast.Call(func=ast.Attribute(ast.Constant(value=str() | bytes()), "join")):
                return ValueKind.TEXT
            case ast.Constant(value=None):
                return None
            case ast.Constant() | ast.Set() | ast.SetComp() | ast.Dict() | ast.DictComp():
                return ValueKind.OTHER
            case ast.Subscript(slice=ast.Slice()):
                return self.of(source, node.value, steps - 1)
            case ast.BinOp(op=ast.Add() | ast.Mult() | ast.Mod()):
                return self.of(source, node.left, steps - 1)
            case ast.Call() if kind := _BY_METHOD.get(method_name(node)) or _named_kind(source, node.func):
                return kind
            case ast.Name() if kind := self._declared(source, node):
                return kind
        kinds = {self.of(*origin, steps - 1) for origin in self._origins(source, node)}
        if isinstance(node, ast.Name) and ValueKind.LIST in kinds and None in kinds:
            return None  # it may have been turned into a set by a call that is not known here
        kinds.discard(None)
        return kinds.pop() if len(kinds) == 1 else None

    def makers(self, source: Source, node: ast.AST, steps: int = _MOST_STEPS) -> Iterator[tuple[Source, ast.Call]]:
        """The calls that an expression's value may come from, also through wrappers such as `enumerate(loader)`."""
        if not steps or not isinstance(node, ast.expr):
            return
        if isinstance(node, ast.Call):
            yield source, node
            yield from (maker for argument in node.args[:1] for maker in self.makers(source, argument, steps - 1))
        for origin in self._origins(source, node):
            yield from self.makers(*origin, steps - 1)

    def call_sites(self, function: Definition) -> list[tuple[Source, ast.Call]]:
        """The calls of anything with this function's name."""
        return self._calls.get(function.name, [])

    def _declared(self, source: Source, name: ast.Name) -> ValueKind | None:
        for node in source.nodes_in(source.scope(name)):
            match node:
                case ast.arg(arg=declared, annotation=hint) | ast.AnnAssign(ast.Name(declared), hint):
                    if hint and declared == name.id:
                        return _named_kind(source, hint.value if isinstance(hint, ast.Subscript) else hint)
        return None

    def _origins(self, source: Source, node: ast.expr) -> Iterator[Origin]:
        """The expressions that this one may have got its value from."""
        if isinstance(node, ast.Name):
            yield from self._bindings(source, node)
        elif isinstance(node, ast.Attribute):
            for statement, target, value in assignments(source.nodes):
                if isinstance(target, ast.Name) and isinstance(source.scope(statement), ast.ClassDef):
                    assigned = target.id
                else:
                    assigned = target.attr if isinstance(target, ast.Attribute) else ""
                if assigned == node.attr:
                    yield source, value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            for function in source.tree.body:
                if isinstance(function, ast.FunctionDef) and function.name == node.func.id:
                    returns = (each for each in source.nodes_in(function) if isinstance(each, ast.Return))
                    yield from ((source, each.value) for each in returns if each.value)

    def _bindings(self, source: Source, name: ast.Name) -> Iterator[Origin]:
        for scope in (each for each in source.ancestors(name) if isinstance(each, Definition | ast.Module)):
            nodes = source.nodes_in(scope)
            for _, target, value in assignments(nodes):
                if isinstance(target, ast.Name) and target.id == name.id and not _extends(value, name.id):
                    yield source, value
            if isinstance(scope, Definition) and any(isinstance(n, ast.arg) and n.arg == name.id for n in nodes):
                yield from self._arguments(source, scope, name.id)
                return
            is_global = any(isinstance(n, ast.Global | ast.Nonlocal) and name.id in n.names for n in nodes)
            stored = (n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            if not is_global and any(n.id == name.id for n in stored):
                return

    def _arguments(self, source: Source, function: Definition, parameter: str) -> Iterator[Origin]:
        positional = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
        if isinstance(source.parent(function), ast.ClassDef) and positional[:1] in (["self"], ["cls"]):
            del positional[0]
        for caller, call in self.call_sites(function):
            given = dict(zip(positional, call.args, strict=False)) | {k.arg or "": k.value for k in call.keywords}
            if parameter in given:
                yield caller, given[parameter]

    @functools.cached_property
    def _calls(self) -> dict[str, list[tuple[Source, ast.Call]]]:
        found: dict[str, list[tuple[Source, ast.Call]]] = {}
        for source in self._sources:
            for node in source.nodes:
                if isinstance(node, ast.Call):
                    name = node.func.id if isinstance(node.func, ast.Name) else method_name(node)
                    found.setdefault(name, []).append((source, node))
        return found


def _named_kind(source: Source, maker: ast.expr) -> ValueKind | None:
    name = source.full_name(maker)
    return ValueKind.ARRAY if name.startswith(_ARRAY_LIBRARIES) else _BY_NAME.get(name)


def _extends(value: ast.expr, name: str) -> bool:
    """`x = x + ...` keeps the kind that `x` had."""
    while isinstance(value, ast.BinOp):
        value = value.left
        if isinstance(value, ast.Name):
            return value.id == name
    return False
