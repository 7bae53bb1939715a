"""Say what Heatline can measure with an interpreter on this machine, and why not."""

import argparse

from heatline.record.diagnosis import diagnose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", metavar="EXE", help="default: the active environment's, else Heatline's own")


def execute(options: argparse.Namespace) -> int:
    """Exits 1 if nothing can be recorded."""
    checks = list(diagnose(options.python))
    width = max(len(check.subject) for check in checks)
    for check in checks:
        print(f"{check.verdict:<7}  {check.subject:<{width}}  {check.detail}")
    return int(any(check.verdict == "broken" for check in checks))
