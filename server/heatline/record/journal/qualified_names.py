"""Before Python 3.11 a code object does not know its class, but the source does."""

from msgspec.structs import replace

from heatline.profiles.model import Profile
from heatline.source.outline import outline

_WITHOUT_QUALIFIED_NAMES = ("3.8", "3.9", "3.10")


def add_to(profile: Profile) -> None:
    """Name the functions in the user's files as later versions do."""
    if not any(".".join(process.python.split(".")[:2]) in _WITHOUT_QUALIFIED_NAMES for process in profile.processes):
        return
    names = {
        (file, block.short_name, block.first_line): block.name
        for file, text in profile.sources.items()
        for block in outline(text)
    }
    for index, function in enumerate(profile.functions):
        if name := names.get((function.file, function.name, function.first_line)):
            profile.functions[index] = replace(function, name=name)
