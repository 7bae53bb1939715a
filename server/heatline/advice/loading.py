"""What to change about slow loading of batches, for a profile and for a trace."""

from heatline.advice.settings import Setting, Settings, listed, not_in_use, sentence

_FOR_DATALOADER = {
    Setting.WORKERS: "`num_workers`",
    Setting.PERSISTENT_WORKERS: "`persistent_workers=True`",
    Setting.PINNED_MEMORY: "`pin_memory=True`",
}
_FOR_DATASETS: dict[str | None, dict[Setting, str]] = {
    "tensorflow": {
        Setting.PARALLEL_MAP: "give `map` `num_parallel_calls=tf.data.AUTOTUNE`",
        Setting.PREFETCH: "end the pipeline with `prefetch`",
    },
    "mindspore": {
        Setting.PARALLEL_MAP: "give the dataset `num_parallel_workers`",
        Setting.DATA_SINK: "train with `dataset_sink_mode=True`",
    },
    None: {Setting.WORKERS: "load in several workers", Setting.PREFETCH: "prefetch"},
}
_OVERLAP = "Prepare the next batch while this one runs: "


def advice_on_loading(framework: str | None, settings: Settings, *, has_device: bool = True) -> str:
    is_parallel = bool(settings & {Setting.WORKERS, Setting.PARALLEL_MAP})
    cheaper = not_in_use(settings, {Setting.CACHE: "decode and resize once, ahead of training"})
    cheaper.append("keep the data on a local disk")
    cheaper += ["move augmentation to the device"] if is_parallel and has_device else []
    if framework == "pytorch":
        options = not_in_use(settings if has_device else settings | {Setting.PINNED_MEMORY}, _FOR_DATALOADER)
        changes = [f"give the `DataLoader` {listed(options)}"] if options else []
    else:
        changes = not_in_use(settings, _FOR_DATASETS.get(framework, _FOR_DATASETS[None]))
    if not is_parallel:
        return (sentence(_OVERLAP, changes) + sentence("", cheaper)).strip()
    lead = "Batches are loaded in parallel already, yet come too slowly. Make each cheaper: "
    return (sentence(lead, cheaper, "or") + sentence("Also ", changes)).strip()
