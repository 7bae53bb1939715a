"""Lists turned into arrays, or arrays into lists, again and again."""

import ast
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.kinds import ValueKind
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.rows import Figures
from heatline.source.syntax import Source, method_name

RULE = Rule("repeated-conversion", "Repeated list–array conversion")

_ARRAY_MAKERS = ("numpy.array", "numpy.asarray", "numpy.fromiter", "torch.tensor", "torch.as_tensor", "pandas.Series")
# These take a list too, and convert it first, which costs far more than their own work.
_SUMMARIES = tuple(f"numpy.{name}" for name in ("sum", "mean", "std", "var", "min", "max", "argmin", "argmax", "dot"))
_OBJECT_BYTES_PER_S = 100 << 20  # making a list makes an object for each element


def find(evidence: Evidence) -> Iterator[Finding]:
    for statement, own in evidence.busy_statements:
        source = statement.source
        for call in statement.calls():
            if not (problem := _describe(evidence, source, call, own)) or not evidence.is_repeated(source, call):
                continue
            # The line's time is not the conversion's if it goes into other library functions, or into BLAS.
            converters = (source.called_name(call), "__init__")
            elsewhere_s = sum(
                each.cpu_s
                for each in evidence.library_calls(statement.span)
                if ("blas" in each.file if each.native else not each.name.endswith(converters))
            )
            if elsewhere_s < own.cpu_s / 2:
                advice = "Convert once, outside the loop, and keep the data in one form."
                yield RULE.at(statement.span, evidence.time_cost(own.cpu_s), problem, advice)


def _describe(evidence: Evidence, source: Source, call: ast.Call, own: Figures) -> str | None:
    name = source.full_name(call.func)
    makes_objects = own.python_alloc_bytes is None or own.python_alloc_bytes >= _OBJECT_BYTES_PER_S * own.cpu_s
    if method_name(call) in ("tolist", "to_list") and makes_objects:
        return "An array is turned into a list again and again, with a Python object for each element."
    match call.args:
        case [ast.Name() | ast.Attribute() as given, *_]:
            kind = evidence.kinds.of(source, given)
            if name in _ARRAY_MAKERS + _SUMMARIES and kind is ValueKind.LIST:
                return f"The list {source.quote(given)} is turned into an array again and again."
            if name == "list" and kind is ValueKind.ARRAY and makes_objects:
                return f"The array {source.quote(given)} is turned into a list again and again."
    return None
