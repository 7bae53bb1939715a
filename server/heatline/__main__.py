"""Start the command, in an interpreter that the program's own modules cannot reach."""

import os
import sys

_HIDING_PREFIX = "HEATLINE_PROGRAM_"  # native/launcher/main.c says why


def main() -> int:
    _leave_the_programs_path()
    _restore_environment()
    from heatline import cli

    status = cli.main()
    return status - (1 << 32) if status >= 1 << 31 else status  # an exception's code on Windows, as a C `long`


def _restore_environment() -> None:
    """To the one that the command was given, which is the program's."""
    for name in [name for name in os.environ if name.startswith(_HIDING_PREFIX)]:
        os.environ[name.removeprefix(_HIDING_PREFIX)] = os.environ.pop(name)
    if sys.platform != "linux":
        return
    # In the C locale Python sets LC_CTYPE for itself, and a child that inherited it would not enter UTF-8 mode.
    try:
        with open("/proc/self/environ", "rb") as file:
            given = dict(os.fsdecode(entry).partition("=")[::2] for entry in file.read().split(b"\0"))
    except OSError:
        return
    os.environ.pop("LC_CTYPE", None)
    if "LC_CTYPE" in given:
        os.environ["LC_CTYPE"] = given["LC_CTYPE"]


def _leave_the_programs_path() -> None:
    """Where no launcher has hidden PYTHONPATH. Entries that Heatline may be installed in go to the end instead."""
    listed = "" if sys.flags.ignore_environment else os.environ.get("PYTHONPATH", "")
    entries = {os.path.abspath(entry) for entry in listed.split(os.pathsep)} if listed else set()
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    needed = entries if home in entries else {entry for entry in entries if entry.startswith(sys.prefix + os.sep)}
    if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False) and sys.path[0] != home:
        del sys.path[0]  # the current folder
    library = os.path.dirname(os.__file__)
    entries = {entry for entry in entries if entry not in (library, os.path.join(library, "lib-dynload"))}
    sys.path[:] = [*(each for each in sys.path if each not in entries), *(each for each in sys.path if each in needed)]


if __name__ == "__main__":
    sys.exit(main())
