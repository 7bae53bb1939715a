"""The settings that advice can suggest, and the signs that a program has one already."""

import ast
import enum
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from heatline.source.syntax import Source


class _Signs(NamedTuple):
    """Patterns. In code, `uses` matches the end of a dotted name and `options` a whole `name=value`."""

    uses: str = ""
    options: str = ""  # the value is `True`, `False`, a text, or `?` if the code computes it
    ran: str = ""  # in the name of an event or function that was recorded


_ON = r"=(?!False$).*"


class Setting(enum.Enum):
    WORKERS = _Signs(
        options=rf"(?:dataloader_)?num_workers{_ON}", ran="_MultiProcessingDataLoaderIter|: _try_get_data$"
    )
    PERSISTENT_WORKERS = _Signs(options=rf"(?:dataloader_)?persistent_workers{_ON}")
    PINNED_MEMORY = _Signs(
        r"pin_memory|\w+_pinned|pinned_array",
        rf"(?:dataloader_)?pin_memory{_ON}",
        "aten::_?pin_memory|_pin_memory_loop",
    )
    NON_BLOCKING = _Signs(options=rf"non_blocking{_ON}")
    PARALLEL_MAP = _Signs(
        options=rf"num_parallel_(?:calls|workers){_ON}", ran=r"^Iterator::.*(?:ParallelMap|MapAndBatch)"
    )
    PREFETCH = _Signs(r"prefetch|prefetch_to_device", ran=r"^Iterator::.*Prefetch|^Prefetch(?:Produce|Consume)")
    CACHE = _Signs(r"(?<!functools\.)cache", ran=r"^Iterator::.*(?:Memory|File)Cache")
    DATA_SINK = _Signs("data_sink", rf"dataset_sink_mode{_ON}")
    HALF_PRECISION = _Signs(
        r"autocast|half|b?float16|enable_mixed_precision_graph_rewrite|auto_mixed_precision",
        r"\w*=(?:mixed_)?b?float16|\w*=(?:b?f?p?16-mixed|fp16|bf16)|(?:fp16|bf16)=True|amp_level=O[1-3]",
    )
    CHANNELS_LAST = _Signs(r"channels_last(?:_3d)?")
    COMPILED = _Signs(
        r"torch\.compile|torch\.jit\.(?:script|trace)|(?:jax|mindspore|nnx)\.p?jit|filter_jit|tensorflow\.function",
        ran=r"^Torch-Compiled Region|^CompiledFunction|^triton_(?:poi|red|per|tem)_fused"
        r"|^SessionRun|^Eager\w*Execute: __inference_(?!Dataset)",
    )
    XLA = _Signs(r"jax\.p?jit|nnx\.jit|filter_jit", rf"(?:jit|experimental)_compile{_ON}", r"\b_?Xla(?:Run|Launch)\b")
    GRAPHS = _Signs(
        r"CUDAGraph|NPUGraph|cuda\.graph|make_graphed_callables",
        r"mode=(?:reduce-overhead|max-autotune)",
        r"^(?:cu|cuda|hip)GraphLaunch",
    )
    STEPS_IN_GRAPH = _Signs(r"lax\.(?:scan|fori_loop|while_loop)", rf"steps_per_execution{_ON}")
    DYNAMIC_SHAPES = _Signs("set_inputs", rf"(?:dynamic|input_signature){_ON}")
    PREBUILT_OPERATORS = _Signs(options="jit_compile=False")
    PLAIN_FORMATS = _Signs(options="allow_internal_format=False")
    VECTOR_COLLECTIVES = _Signs(options="HCCL_OP_EXPANSION_MODE=AIV")
    GRADIENT_BUCKETS = _Signs(
        "DistributedDataParallel|FullyShardedDataParallel|fully_shard",
        ran=r"DistributedDataParallel|FullyShardedDataParallel|^FSDP::|^torch(?:::|\.)distributed\S*reducer",
    )
    ASYNC_COLLECTIVES = _Signs(options=rf"async_op{_ON}")
    ACCUMULATION = _Signs("no_sync", rf"(?:gradient_accumulation_steps|accumulate_grad_batches){_ON}")
    FUSED_BATCH_NORM = _Signs(options="fused=True")
    CHUNKS = _Signs(options=rf"chunksize{_ON}")
    DETACHED = _Signs("detach")
    NO_GRADIENTS = _Signs("no_grad|inference_mode")


Settings = frozenset[Setting]

LOADER_SETTINGS = frozenset({Setting.WORKERS, Setting.PERSISTENT_WORKERS, Setting.PINNED_MEMORY})
_WITHOUT_WORKERS = "_SingleProcessDataLoaderIter"
_ONE_IS_OFF = ("steps_per_execution", "gradient_accumulation_steps", "accumulate_grad_batches", "chunksize")


def in_code(source: Source, nodes: Iterable[ast.AST] | None = None) -> Settings:
    """In these nodes, or in the whole file. Comments and unused imports set nothing."""
    nodes = source.nodes if nodes is None else list(nodes)
    uses = {name for node in nodes for name in _uses(source, node)}
    options = {f"{name}={_value(source, name, value)}" for node in nodes for name, value in _options(node)}
    return frozenset(
        setting
        for setting in Setting
        if _any_has(setting.value.uses and rf"(?:^|\.)(?:{setting.value.uses})$", uses)
        or _any_has(setting.value.options and rf"^(?:{setting.value.options})$", options)
    )


def in_recording(names: Iterable[str]) -> Settings:
    names = set(names)
    return frozenset(setting for setting in Setting if _any_has(setting.value.ran, names))


def as_the_loader_ran(settings: Settings, names: Iterable[str]) -> Settings:
    """The names recorded in the waits for a batch overrule the code, whose count of workers may come out as 0."""
    names = set(names)
    if Setting.WORKERS in in_recording(names):
        return settings | {Setting.WORKERS}
    return settings - {Setting.WORKERS} if _any_has(_WITHOUT_WORKERS, names) else settings


def not_in_use(settings: Settings, suggestions: Mapping[Setting, str]) -> list[str]:
    return [text for setting, text in suggestions.items() if setting not in settings]


def listed(parts: list[str], before_last: str = " and ") -> str:
    return f"{', '.join(parts[:-1])}{before_last}{parts[-1]}" if len(parts) > 1 else "".join(parts)


def sentence(start: str, parts: list[str], conjunction: str = "and") -> str:
    """Empty if nothing is left to suggest. It ends with a space, so that sentences can be put in a row."""
    text = f"{start}{listed(parts, f', {conjunction} ')}"
    return f"{text[0].upper()}{text[1:]}. " if parts else ""


def _any_has(pattern: str, texts: Iterable[str]) -> bool:
    return bool(pattern) and any(map(re.compile(pattern).search, texts))


def _uses(source: Source, node: ast.AST) -> Iterator[str]:
    """What is called or imported counts; a variable or field of the same name, as `args.prefetch`, does not."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield f".{node.func.attr}"
    if isinstance(node, ast.Name | ast.Attribute) and source.is_imported(node):
        yield source.full_name(node)


def _options(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Call():
            yield from ((keyword.arg, keyword.value) for keyword in node.keywords if keyword.arg)
            yield from (("", argument) for argument in node.args if isinstance(argument, ast.Constant))
        case ast.Dict():  # as for `DataLoader(data, **options)`
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant))
        case ast.Assign([ast.Attribute(ast.Attribute(), name)]):  # a library's switch, and no field of `self`
            yield name, node.value
        case ast.Assign([ast.Subscript(slice=ast.Constant(str(name)))]):
            yield name, node.value


def _value(source: Source, option: str, node: ast.expr) -> str:
    if isinstance(node, ast.Name):
        node = source.constants.get(node.id, node)
    if not isinstance(node, ast.Constant):
        return "?"
    if isinstance(node.value, str):
        return node.value
    return str(bool(node.value) and not (node.value == 1 and option in _ONE_IS_OFF))
