"""`heatline run --ray`: have a Ray job's workers recorded on every node, and join them to the driver's profile."""

import importlib
from pathlib import Path

import msgspec

from heatline.agent import ray_driver, recorder
from heatline.profiles.model import Profile
from heatline.record import launch
from heatline.record.attachment import Attachment
from heatline.record.runfolder import RunFolder

# Each comes after those that it imports.
_NODE_MODULES = (
    "heatline.agent.recorder",
    *(f"heatline.agent.journal{name}" for name in ("", ".layout", ".enums", ".packing", ".reader")),
    ray_driver.NODE_MODULE,
)


class RayJob(Attachment):
    name = "Recording Ray's workers"
    agent = "ray_driver"

    def prepare(self, folder: RunFolder, environment: dict[str, str]) -> None:
        settings = (launch.boot_folder(folder) / recorder.SETTINGS_FILE).read_text(errors="surrogateescape")
        options, library = settings.split(recorder.FIELD_SEPARATOR)[:2]
        parcel = {
            # What this machine's sandbox allows says nothing of a node's.
            "options": int(options) & ~recorder.SANDBOX_ALLOWS_COPY,
            "library": library,
            "sources": {name: _source_of(name) for name in _NODE_MODULES},
        }
        folder.write(ray_driver.PARCEL_FILE, msgspec.json.encode(parcel))
        (folder.path / ray_driver.INBOX).mkdir()

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        from heatline.record.ray_workers import add_workers

        return add_workers(folder, profile, is_over=False)

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        from heatline.record.ray_workers import add_workers

        return add_workers(folder, profile, is_over=True)


def _source_of(module: str) -> str:
    return Path(importlib.import_module(module).__file__ or "").read_text(encoding="utf-8")
