"""The boot folder, inside the run folder: a copy of the agent, its settings, and the `sitecustomize` that starts it."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from heatline.agent import recorder, shipping
from heatline.record.runfolder import BOOT_FOLDER, RunFolder

_PACKAGE = "_heatline_agent"  # as `sitecustomize` imports it


def fill(folder: RunFolder, settings: dict[str, str], parts: Sequence[str]) -> str:
    """Returns its path. `parts` are those of the agent that the plugins need."""
    boot = Path(os.path.abspath(folder.path), BOOT_FOLDER)
    shipping.copy(["recorder", "journal", "portable", *parts], boot / _PACKAGE)
    (boot / "__pycache__").mkdir()
    shipping.copy_module(source := os.path.join(shipping.SOURCE, "sitecustomize.py"), str(boot / "sitecustomize.py"))
    with contextlib.suppress(OSError):  # on Windows, links take a privilege
        (boot / "link").symlink_to(source)  # that file says why
        (boot / "link").replace(boot / "sitecustomize.py")
    encoded = recorder.encode_settings(settings | {"agent_folder": str(boot / _PACKAGE)})
    (boot / recorder.SETTINGS_FILE).write_bytes(encoded)
    return str(boot)
