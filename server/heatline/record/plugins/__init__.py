"""What takes part in a run beside the recorder, such as a framework's own profiler."""

import contextlib
from collections.abc import Iterable, Iterator

from heatline.errors import HeatlineError, Notice
from heatline.profiles.model import Profile
from heatline.record.polling import Poller, turned_off
from heatline.record.runfolder import RunFolder


class Plugin:
    """Each step is optional. One that raises turns the plugin off, with a warning, and the run goes on."""

    name: str  # what the warning calls it
    # A module of `heatline.agent`, and then those that it imports. Each process of the program calls the first one's
    # `start(settings)`. That may return a function, which is called if the recording ends before the process does.
    agent: tuple[str, ...] = ()

    def prepare(self, folder: RunFolder, settings: dict[str, str]) -> None:
        """Before the program starts; it may add to the agent's settings. An error for the user to mend ends the run."""

    def follow(self, poller: Poller) -> None:
        """Just after the program has started: the place to call `poller.every`."""

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        """Before a profile is saved while the program still runs."""
        return profile

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        """After the program has ended, before its profile is saved."""
        return self.so_far(folder, profile)


class PluginSet:
    """Takes each step for all plugins, so that the failure of one costs only its own figures."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self._working = list(plugins)
        self.notices: list[Notice] = []

    def prepare(self, folder: RunFolder) -> tuple[dict[str, str], list[str]]:
        """Returns the settings and the parts of the agent that they need."""
        settings: dict[str, str] = {}
        for plugin in self._working[:]:
            with self._guard(plugin, lets_through=(HeatlineError,)):
                plugin.prepare(folder, settings)
        agents = sorted(plugin.agent for plugin in self._working if plugin.agent)
        settings["plugins"] = " ".join(agent[0] for agent in agents)
        return settings, [part for agent in agents for part in agent]

    def follow(self, poller: Poller) -> None:
        for plugin in self._working[:]:
            with self._guard(plugin):
                plugin.follow(poller)

    def amend(self, folder: RunFolder, profile: Profile, *, is_over: bool) -> Profile:
        for plugin in self._working[:]:
            with self._guard(plugin):
                profile = plugin.finish(folder, profile) if is_over else plugin.so_far(folder, profile)
        return profile

    @contextlib.contextmanager
    def _guard(self, plugin: Plugin, lets_through: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        try:
            yield
        except lets_through:
            raise
        except Exception as error:
            self._working.remove(plugin)
            self.notices.append(turned_off(plugin.name, error))
