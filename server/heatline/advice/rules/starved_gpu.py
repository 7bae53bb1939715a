"""A loop whose GPU idles while the next batch is being loaded."""

import ast
import re
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.gpu_evidence import REPEATED, device_share, elapsed_s, host_s, with_calls
from heatline.advice.kinds import Kinds
from heatline.advice.loading import advice_on_loading
from heatline.advice.settings import LOADER_SETTINGS, Settings, as_the_loader_ran, in_code
from heatline.present.units import format_share
from heatline.profiles.findings import Finding, Rule
from heatline.source.syntax import Loop, Statement

RULE = Rule("starved-gpu", "GPU starved by data loading")

_LEAST_LOADING_SHARE = 0.25
_MOST_DEVICE_SHARE = 0.7
_LOADS = re.compile(r"^next$|(^|_|im)(load|read|fetch|decode|collate|augment|preprocess)(?!_state)|(get|next)_batch")
_LOADING_LIBRARIES = ("/utils/data/", "/PIL/", "/cv2/", "/h5py/", "/pyarrow/", "/datasets/", "/pandas/io/", "/queue.py")


def find(evidence: Evidence) -> Iterator[Finding]:
    for statement in evidence.statements:
        loop = statement.node if isinstance(statement.node, ast.For) else statement.source.loop_around(statement.node)
        if not isinstance(loop, Loop) or not _loads_data(evidence, statement):
            continue
        loading, whole = with_calls(evidence, statement.span), with_calls(evidence, statement.source.span(loop))
        launches = whole.gpu_launches or 0
        if (
            launches >= REPEATED
            and (loading.gpu_launches or 0) <= launches / 2
            and evidence.is_hot(host_s(loading))
            and host_s(loading) >= _LEAST_LOADING_SHARE * elapsed_s(whole)
            and device_share(whole) <= _MOST_DEVICE_SHARE
        ):
            problem = (
                f"Getting data took {format_share(min(host_s(loading) / elapsed_s(whole), 1))} of this loop's time, "
                f"and the GPU was busy for only {format_share(device_share(whole))} of it."
            )
            advice = advice_on_loading(_framework(evidence), _settings(evidence, statement))
            yield RULE.at(statement.span, evidence.time_cost(host_s(loading), "loading data"), problem, advice)


def _framework(evidence: Evidence) -> str | None:
    """Whose loader it is. Programs of the other frameworks often borrow PyTorch's."""
    modules = {module for source in evidence.all_sources for module in source.imported_modules}
    packages = {module.partition(".")[0] for module in modules}
    others = [name for name in ("tensorflow", "mindspore", "jax") if name in packages]
    return others[0] if others and "torch" not in packages else "pytorch"


def _settings(evidence: Evidence, statement: Statement) -> Settings:
    """A program may have several loaders. Where the source shows which this is, only its own options count."""
    kinds, found = Kinds(evidence.all_sources), evidence.settings
    makers = dict.fromkeys(maker for node in statement.walk() for maker in kinds.makers(statement.source, node))
    loaders = [(source, call) for source, call in makers if source.full_name(call.func).endswith("DataLoader")]
    if loaders and all(keyword.arg for _, call in loaders for keyword in call.keywords):
        found = (found - LOADER_SETTINGS).union(*(in_code(source, ast.walk(call)) for source, call in loaders))
    return as_the_loader_ran(found, _functions_under(evidence, statement))


def _functions_under(evidence: Evidence, statement: Statement) -> set[str]:
    profile, span = evidence.summary.profile, statement.span
    names: dict[int, str] = {}  # by stack
    for number, stack in enumerate(profile.stacks):  # each comes after its parent
        frame = profile.frames[stack.frame]
        function = profile.functions[frame.function]
        if stack.parent in names or (function.file == span.file and span.first <= frame.line <= span.last):
            names[number] = function.name
    return set(names.values())


def _loads_data(evidence: Evidence, statement: Statement) -> bool:
    if isinstance(statement.node, ast.For):
        return True
    names = map(statement.source.called_name, statement.calls())
    files = (call.file for call in evidence.library_calls(statement.span))
    return any(map(_LOADS.search, names)) or any(part in file for file in files for part in _LOADING_LIBRARIES)
