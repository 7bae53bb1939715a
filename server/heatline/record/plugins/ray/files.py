"""Find the driver's own copy of each file that ran on a node of a Ray job."""

import functools
import os
import re
from collections.abc import Iterator, Sequence

from heatline.cluster.files import kept_apart
from heatline.errors import Notice
from heatline.profiles.model import Profile
from heatline.profiles.scope import is_own_code
from heatline.record.journal.sources import Sources
from heatline.record.plugins.ray.inbox import Notes
from heatline.source.paths import endings

# Where Ray unpacks a job's `working_dir` and `py_modules`.
_SHIPPED = re.compile(r"/runtime_resources/(?:working_dir|py_modules)_files/")


class NodeFiles:
    def __init__(self, driver: Profile, notes: Sequence[Notes]) -> None:
        self.texts: dict[str, str] = {}
        """The user's files that ran on a node, by their names in the profile."""
        self.notices: list[Notice] = []
        self._scope = driver.scope
        self._sources = Sources(driver.started_at, driver.sources)
        self._scripts = {os.path.realpath(each.script) for each in notes if each.script}
        folders = dict.fromkeys(os.path.realpath(folder) for each in notes for folder in each.folders)
        self._folders = [folder for folder in folders if not self._is_installed(folder + "/")]
        self._copies = functools.cache(lambda file: list(self._find_copies(file)))
        self._names: dict[tuple[str, str], str] = {}

    def name(self, file: str, text: str, node: str) -> str:
        """The name in the profile of a node's `file`, which holds `text`."""
        if file in self._scripts:  # its functions are sent from the driver, whatever the node has at that path
            return file
        if (file, text) not in self._names:
            copies = self._copies(file)
            same = next((each for each in copies if self._sources.texts[each] == text), None)
            is_own = _SHIPPED.search(file) or any(
                is_own_code(self._scope, each) for each in (same or file, *copies[:1])
            )
            self._names[file, text] = name = same or (self._keep_apart(file, node) if is_own else file)
            if is_own:
                self.texts[name] = text
        return self._names[file, text]

    def _keep_apart(self, file: str, node: str) -> str:
        name, copies = file, self._copies(file)
        while name in self.texts or name in copies:
            stem, suffix = os.path.splitext(name)
            name = f"{stem} ({node}){suffix}"
        if copies or name != file:
            owner, rival = ("the driver", copies[0]) if copies else ("another node", file)
            self.notices.append(kept_apart(file, (owner, node), (rival, name)))
        return name

    def _find_copies(self, file: str) -> Iterator[str]:
        """The driver's files whose paths end as this one does, the longest ending first."""
        paths = [file, *(f"{folder}/{ending}" for ending in endings(file) for folder in self._folders)]
        # If the driver shares a disk with the node, it sees Ray's unpacked copy too, but nobody edits that.
        for path in sorted(paths, key=lambda path: bool(_SHIPPED.search(path))):
            if os.path.isfile(path):
                self._sources.keep([real := os.path.realpath(path)])
                if real in self._sources.texts:
                    yield real

    def _is_installed(self, path: str) -> bool:
        is_inside = any(path.startswith(folder.rstrip("/") + "/") for folder in self._scope.environments)
        return is_inside and not is_own_code(self._scope, path + "module.py")
