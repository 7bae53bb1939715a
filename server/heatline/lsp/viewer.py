"""The interactive viewer's data, for an editor that can show its page."""

from collections.abc import Sequence
from pathlib import Path

from heatline.analysis.view import Recording, View
from heatline.errors import HeatlineError
from heatline.viewer import data


def message_for_page(view: View | None, file: Path | None, folders: Sequence[Path]) -> dict[str, str]:
    """With the data of `file` or, without one, of whatever is shown."""
    try:
        if file and not (view and view.recording.path == file):
            view = View(Recording.load(file, folders))
        if view is None:
            raise HeatlineError("no-profile", "no profile is shown", "profile a program first")
        return {"type": "data", "data": data_of(view)}
    except HeatlineError as error:
        return {"type": "error", "message": str(error)}


def data_of(view: View) -> str:
    if view.recording.trace_data:
        return view.recording.trace_data
    if view.comparison:
        return data.comparison_data(view.comparison)
    return data.profile_data(view.summary_of_workers(), live=view.recording.live)
