"""Start a background run: this process replaces itself with the command in the file that its argument names.

An editor expands `${...}` in a terminal's arguments and environment, and may show or store them. So the program's
arguments and environment travel in files of the private run folder instead, which are deleted as they are read.
"""

import json
import os
import sys


def main() -> str | int:
    """Returns the reason of a failure or, on Windows, the command's exit status."""
    launch_file = sys.argv[1]
    try:
        with open(launch_file, encoding="utf-8") as file:
            launch = json.load(file)
        os.unlink(launch_file)
    except FileNotFoundError:
        return "heatline: this run is over; start another from the editor"
    environment = os.environ | launch["env"]
    if launch["tools"]:
        environment["PATH"] = launch["tools"] + os.pathsep + environment.get("PATH", os.defpath)
    try:
        os.chdir(launch["cwd"])
        if sys.platform == "win32":
            return _wait_for(launch["command"], environment)
        os.execve(launch["command"][0], launch["command"], environment | {"PWD": launch["cwd"]})
    except (OSError, ValueError) as error:
        return f"heatline: cannot start the run: {error}"


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    """Windows cannot replace a process."""
    import signal
    import subprocess

    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the program by itself
    return subprocess.call(command, env=environment)
