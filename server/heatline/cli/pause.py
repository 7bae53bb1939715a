"""Stop recording a running program until `heatline resume`. The program goes on."""

import argparse

from heatline.record import live


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pid", type=int, metavar="PID", help="of `heatline run`, or of any process that it records")


def execute(options: argparse.Namespace) -> int:
    live.find_run(options.pid).request_pause(options.command == "pause")
    return 0
