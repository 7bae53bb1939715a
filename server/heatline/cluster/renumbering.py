"""Move a profile's processes onto another profile's tables."""

import msgspec

from heatline.profiles.model import Frame, LinePeak, Profile
from heatline.profiles.numbering import Tables


def renumber(part: Profile, tables: Tables, names: dict[str, str]) -> None:
    """Changes the processes of `part` in place. `names` has the files that are renamed."""
    functions = [
        tables.function(msgspec.structs.replace(each, file=names.get(each.file, each.file))) for each in part.functions
    ]
    frames = [tables.frame(Frame(functions[frame.function], frame.line)) for frame in part.frames]
    stacks = tables.stacks(map(msgspec.structs.astuple, part.stacks[1:]), frames)
    part.unrecorded = [msgspec.structs.replace(each, file=names.get(each.file, each.file)) for each in part.unrecorded]
    for process in part.processes:
        for sample in process.samples:
            sample.stack = stacks[sample.stack]
        for memory in process.memories():
            for holding in memory.holdings or ():
                holding.stack = stacks[holding.stack]
            memory.line_peaks = [LinePeak(names.get(p.file, p.file), p.line, p.bytes) for p in memory.line_peaks]
            memory.function_peaks = [(functions[function], size) for function, size in memory.function_peaks]
