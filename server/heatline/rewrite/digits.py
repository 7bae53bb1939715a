"""Show that no use of a region's squares can see their last bit.

`x ** 2` calls the C library's `pow` for a scalar, and is `x * x` for an array. The two differ in the last bit for about
one number in a thousand, and matching `pow` costs most of the gain of vectorising. A sum or product of numbers that are
never negative stays as close as its terms. So each square is followed through such operations, to formats that keep
few digits. Any other use counts as one that can tell.
"""

import ast
import re
from collections.abc import Sequence

from heatline.agent.probe import syntax
from heatline.rewrite import bindings, flow
from heatline.source.syntax import Scope, Source

_MOST_DIGITS = 10
_FORMAT = re.compile(r"f'[<>^+ ,_\d]*\.(\d+)[eEgG]'")
_SHAPE = {"shape", "size", "ndim", "dtype"}
_CLOSE_METHODS = {"sum", "mean", "max", "min", "ravel", "flatten", "reshape", "copy"}
_CLOSE_FUNCTIONS = {"sum", "float", "math.sqrt", "numpy.sqrt", "numpy.sum", "numpy.mean", "numpy.array"}
_NEVER_NEGATIVE = {"len", "abs", "math.sqrt", "numpy.sqrt", "numpy.zeros", "numpy.ones", "numpy.empty", "numpy.arange"}
_CLOSE_OPERATORS = (ast.Add, ast.Mult, ast.Div, ast.MatMult)


def hides_last_bit_of_squares(source: Source, statements: Sequence[ast.stmt]) -> bool:
    squares = list(filter(_is_square, syntax.walk(statements)))
    return bool(squares) and all(map(_Uses(source).hide, squares))


def _is_square(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and syntax.number_in(node.right) == 2


class _Uses:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._followed: set[tuple[Scope, str]] = set()

    def hide(self, node: ast.AST) -> bool:
        """Whether nothing that uses this value can see its last bit."""
        match parent := self._source.parent(node):
            case ast.Expr():
                return True
            case ast.FormattedValue(conversion=-1, format_spec=ast.JoinedStr() as form):
                digits = _FORMAT.fullmatch(ast.unparse(form))
                return digits is not None and int(digits[1]) <= _MOST_DIGITS
            case ast.BinOp(left, ast.Pow(), right):
                return node is left and syntax.number_in(right) == 0.5 and self.hide(parent)
            case ast.BinOp(left, op, right) if isinstance(op, _CLOSE_OPERATORS):
                return self._is_never_negative(right if node is left else left) and self.hide(parent)
            case ast.Attribute(attr=name, ctx=ast.Load()):
                call = self._source.parent(parent)
                if not (isinstance(call, ast.Call) and call.func is parent):
                    return name in _SHAPE
                if name == "append":
                    return all(map(self._is_never_negative, call.args))
                return name in _CLOSE_METHODS and not call.keywords and self.hide(call)
            case ast.Call(ast.Attribute(ast.Name() as owner, "append"), [_], []):
                return self._hidden_in(owner)
            case ast.Call(function, [argument], []) if node is argument:
                called = self._library_name(function)
                return called == "len" or (called in _CLOSE_FUNCTIONS and self.hide(parent))
            case ast.Subscript(value=owner, ctx=context) if node is owner:
                return self.hide(parent) if isinstance(context, ast.Load) else self._stays_positive(parent)
            case ast.ListComp(elt=element) | ast.GeneratorExp(elt=element) if node is element:
                return self.hide(parent)
            case ast.Assign([target]) | ast.AugAssign(target, ast.Add()):
                while isinstance(target, ast.Subscript):
                    target = target.value
                return isinstance(target, ast.Name) and self._hidden_in(target)
            case ast.Return():
                return self._hidden_by_callers(self._source.scope(parent))
        return False

    def _library_name(self, node: ast.expr) -> str | None:
        return bindings.library_name(self._source, node, syntax.path_of(node))

    def _hidden_in(self, variable: ast.Name) -> bool:
        places = self._follow(self._source.scope(variable), variable.id)
        return places is not None and all(
            self.hide(place) if isinstance(place.ctx, ast.Load) else self._stays_positive(place) for place in places
        )

    def _hidden_by_callers(self, function: Scope) -> bool:
        tree = self._source.tree
        if not isinstance(function, ast.FunctionDef) or function.decorator_list or function not in tree.body:
            return False
        if (places := self._follow(tree, function.name)) is None:
            return False
        calls = [(place, self._source.parent(place)) for place in places]
        return all(isinstance(call, ast.Call) and call.func is place and self.hide(call) for place, call in calls)

    def _follow(self, scope: Scope, name: str) -> list[ast.Name] | None:
        """Where a scope's variable is named, unless followed before. None if code can read or set it in another way."""
        if (scope, name) in self._followed:
            return []
        self._followed.add((scope, name))
        is_given = isinstance(scope, syntax.FUNCTIONS) and name in syntax.parameters(scope)
        is_exported = scope is self._source.tree and self._source.may_be_imported
        imported = syntax.bound(node for node in ast.walk(scope) if isinstance(node, ast.alias))
        if is_given or is_exported or isinstance(scope, ast.ClassDef) or flow.is_open_to_others(scope, name):
            return None
        if name not in syntax.bound(scope.body) - imported:
            return None
        named = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name)
        return [node for node in named if bindings.scope_of_name(self._source, node) is scope]

    def _stays_positive(self, target: ast.AST) -> bool:
        match self._source.parent(target):
            case ast.Assign([_], value) | ast.AugAssign(_, ast.Add(), value):
                return self._is_never_negative(value)
        return False

    def _is_never_negative(self, node: ast.expr) -> bool:
        """An array or list that passes is also new, or one that is being followed."""
        match node:
            case ast.Name(id=name):
                return (bindings.scope_of_name(self._source, node), name) in self._followed
            case ast.BinOp(left, op, right) if isinstance(op, _CLOSE_OPERATORS):
                return self._is_never_negative(left) and self._is_never_negative(right)
            case ast.BinOp(left, ast.Pow()):
                return _is_square(node) or self._is_never_negative(left)
            case ast.Subscript(value=inner) | ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner):
                return self._is_never_negative(inner)
            case ast.List(elements):
                return all(map(self._is_never_negative, elements))
            case ast.Call(function, [argument], []) if name := self._library_name(function) or "":
                return name in _NEVER_NEGATIVE or (name in _CLOSE_FUNCTIONS and self._is_never_negative(argument))
            case ast.Call(ast.Name(id=name)):
                return (self._source.tree, name) in self._followed and self._returns_no_negative(name)
        number = syntax.number_in(node)
        return number is not None and number >= 0

    def _returns_no_negative(self, name: str) -> bool:
        functions = [node for node in self._source.tree.body if isinstance(node, ast.FunctionDef) and node.name == name]
        returns = [node.value for node in syntax.walk(functions) if isinstance(node, ast.Return) and node.value]
        is_recursive = name in syntax.mentioned(returns)
        return len(functions) == 1 and not is_recursive and all(map(self._is_never_negative, returns))
