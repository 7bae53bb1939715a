"""Label the ranks of a job that torchrun, or a launcher that sets the same variables, has started."""

from heatline.profiles.model import Profile
from heatline.record.runfolder import RunFolder

_SUFFIX = ".rank"  # as the agent names its notes


def label(folder: RunFolder, profile: Profile) -> None:
    """What a rank forks, such as a data loader's workers, belongs to that rank."""
    ranks = {}
    for note in folder.path.glob(f"*{_SUFFIX}"):
        if (text := note.read_text(errors="replace")).isdecimal():
            ranks[int(note.stem)] = int(text)
    for process in profile.processes:  # parents come first
        if (rank := ranks.get(process.pid, ranks.get(process.parent_pid))) is not None:
            ranks[process.pid] = process.rank = rank
            process.worker = f"rank {rank}"
