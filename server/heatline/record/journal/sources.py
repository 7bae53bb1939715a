"""Keep the text of the files that ran, as it was when they ran: people go on editing during a long run."""

import collections
import os
from collections.abc import Iterable

from heatline.errors import Notice
from heatline.profiles import scope as scopes
from heatline.profiles.files import is_private
from heatline.profiles.model import Profile
from heatline.source.text import read_text

_LONGEST_EXCERPT = 200


class Sources:
    def __init__(self, started_at: float, texts: dict[str, str] | None = None, *, are_private: bool = False) -> None:
        self.texts = dict(texts or {})
        self._started_at = started_at
        self._complaints: dict[str, Notice | None] = {}
        self.are_private = are_private

    def keep(self, files: Iterable[str]) -> None:
        for file in files:
            if file in self.texts or file in self._complaints:
                continue
            try:
                self.texts[file] = self._read(file)
                if os.stat(file).st_mtime > self._started_at:
                    self._complaints[file] = Notice(
                        "source-changed", f"{file} changed during the run, so its figures may be on the wrong lines."
                    )
            except (OSError, ValueError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                self._complaints[file] = Notice(
                    "source-missing", f"The source of {file} is not in the profile: {reason}."
                )

    def skip(self, files: Iterable[str]) -> None:
        """Their text comes from elsewhere, so they are neither read nor missed."""
        self._complaints |= dict.fromkeys(files)

    def add_to(self, profile: Profile) -> None:
        """Store the user's files whole, and of other files the lines that ran."""
        lines: dict[str, set[int]] = collections.defaultdict(set)
        for frame in profile.frames:
            if not (function := profile.functions[frame.function]).native:
                lines[function.file].add(frame.line)
        own = [file for file in lines if scopes.is_own_code(profile.scope, file) or file in self.texts]
        self.keep(own)
        profile.sources = dict(self.texts)
        profile.warn(*filter(None, map(self._complaints.get, own)))
        for file in lines.keys() - own:
            try:
                text = self._read(file).split("\n", max(lines[file]))
            except (OSError, ValueError):
                continue
            profile.excerpts[file] = {n: text[n - 1][:_LONGEST_EXCERPT] for n in lines[file] if 0 < n <= len(text)}
        profile.is_private = self.are_private

    def _read(self, file: str) -> str:
        text = read_text(file)
        self.are_private |= is_private(os.stat(file))
        return text
