"""Write a profile in another tool's format."""

import argparse
import os
import sys
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.exchange.export import FORMATS, encode, export
from heatline.exchange.opening import open_profile
from heatline.exchange.quantities import QUANTITIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--format", required=True, type=str.lower, choices=FORMATS)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a file, or - for standard output")
    parser.add_argument(
        "--measure", choices=QUANTITIES, help="what stacks are weighed by; default: cpu, for chrome wall"
    )


def execute(options: argparse.Namespace) -> int:
    profile, output = open_profile(options.file), Path(options.output)
    if options.output in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(encode(profile, options.format, options.measure))
    elif os.path.exists(output) and output.samefile(options.file):
        raise HeatlineError(
            "would-overwrite", f"the export would replace {output}, the profile itself", "choose another file with -o"
        )
    else:
        export(profile, options.format, output, options.measure)
    return 0
