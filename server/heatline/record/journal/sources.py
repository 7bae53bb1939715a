"""Keep the text of the files that ran, as it was when they ran: people go on editing during a long run."""

import collections
from collections.abc import Iterable

import msgspec

from heatline.errors import Notice
from heatline.profiles import scope as scopes
from heatline.profiles.files import is_private
from heatline.profiles.model import Function, Profile
from heatline.record.journal.archives import read_source

ORIGINALS_FILE = "originals.json"
_LONGEST_EXCERPT = 200


class Original(msgspec.Struct, frozen=True):
    """A file as it was when the run began."""

    text: str
    is_private: bool

    @classmethod
    def read(cls, file: str, started_at: float) -> "Original | None":
        """None if it is too late for that."""
        text, facts = read_source(file)
        return cls(text, is_private(facts)) if facts.st_mtime <= started_at else None


class Originals(msgspec.Struct):
    """In the run folder are those of the files that have changed, for whoever else reads the run."""

    by_file: dict[str, Original] = {}


class Sources:
    def __init__(self, started_at: float, texts: dict[str, str] | None = None, *, are_private: bool = False) -> None:
        self.texts = dict(texts or {})
        self.originals: dict[str, Original] = {}
        self.changed: set[str] = set()
        """The files that were edited or removed between the start of the run and their first sample."""
        self._started_at = started_at
        self._complaints: dict[str, Notice | None] = {}
        self.are_private = are_private

    def keep(self, files: Iterable[str]) -> None:
        for file in files:
            if file in self.texts or file in self._complaints:
                continue
            try:
                self.texts[file], changed_at = self._read(file)
                if changed_at > self._started_at:
                    self.changed.add(file)
            except (OSError, ValueError) as error:
                self.changed.add(file)
                reason = error.strerror if isinstance(error, OSError) else error
                self._complaints[file] = Notice(
                    "source-missing", f"The source of {file} is not in the profile: {reason}."
                )

    def skip(self, files: Iterable[str]) -> None:
        """Their text comes from elsewhere, so they are neither read nor missed."""
        self._complaints |= dict.fromkeys(files)

    def add_to(self, profile: Profile) -> None:
        """Store the user's files whole, and of other files the lines that ran."""
        frames: dict[str, list[tuple[Function, int]]] = collections.defaultdict(list)
        for frame in profile.frames:
            if not (function := profile.functions[frame.function]).native:
                frames[function.file].append((function, frame.line))
        lines = {file: {line for _, line in its_frames} for file, its_frames in frames.items()}
        own = [file for file in lines if scopes.is_own_code(profile.scope, file) or file in self.texts]
        self.keep(own)
        profile.sources = dict(self.texts)
        for file in own:
            if file in self.changed and (complaint := self._choose_version(profile, file, frames[file])):
                profile.warn(complaint)
        for file in lines.keys() - own:
            try:
                text = self._read(file)[0].split("\n", max(lines[file]))
            except (OSError, ValueError):
                continue
            profile.excerpts[file] = {n: text[n - 1][:_LONGEST_EXCERPT] for n in lines[file] if 0 < n <= len(text)}
        profile.is_private = self.are_private

    def _choose_version(self, profile: Profile, file: str, frames: list[tuple[Function, int]]) -> Notice | None:
        """Store the text that ran. If that is gone, store none, since figures would be on the wrong lines."""
        from heatline.record.journal import versions  # most runs have no such file

        original, edited = self.originals.get(file), profile.sources.pop(file, None)
        texts = [text for text in dict.fromkeys([original.text if original else None, edited]) if text is not None]
        if not (fitting := [text for text in texts if versions.fits(text, frames)]):
            missed = f"{file} changed during the run, and the text that ran is gone, so its lines show no figures."
            return self._complaints.get(file) or Notice("source-changed", missed)
        profile.sources[file] = fitting[-1 if versions.was_imported(file) else 0]
        self.are_private |= bool(original and original.is_private)
        if original and len(fitting) == 1:
            return None
        return Notice("source-changed", f"{file} changed during the run, so its figures may be on the wrong lines.")

    def _read(self, file: str) -> tuple[str, float]:
        """The text, and when it was last changed."""
        text, facts = read_source(file)
        self.are_private |= is_private(facts)
        return text, facts.st_mtime
