"""A page is made to be shared, so it names a host only if there are several to tell apart."""

import re

from heatline.profiles.model import Process, Profile


class NodeNames:
    def __init__(self, profile: Profile) -> None:
        self._has_one_host = len({process.host for process in profile.processes}) <= 1
        # A cluster's nodes are named after their host, or its address.
        nodes = dict.fromkeys(process.node for process in profile.processes if process.node and self._has_one_host)
        self._aliases = {node: f"#{number}" for number, node in enumerate(nodes, 1)}
        names = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        self._in_text = re.compile(rf"(?<![\w/.-])({names})(?![\w/-])") if names else None

    def of(self, process: Process) -> str:
        return self._aliases.get(process.node or "", "") if self._has_one_host else process.node or process.host

    def of_host(self, host: str) -> str:
        return "" if self._has_one_host else host

    def in_text(self, text: str) -> str:
        return self._in_text.sub(lambda match: self._aliases[match[0]], text) if self._in_text else text
