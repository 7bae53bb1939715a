"""Serve an editor over standard input and output."""

import argparse

from heatline import extras


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; accepted because editors pass it")


def execute(_: argparse.Namespace) -> int:
    extras.require("lsp", "the language server")
    from heatline.lsp import server

    server.main()
    return 0
