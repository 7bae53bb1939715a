"""Open a profile or a device trace in the browser."""

import argparse
import contextlib
import os
import signal
import sys
import threading
from pathlib import Path

_LAST_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="default: the newest in .heatline/; or drop one"
    )
    parser.add_argument("--port", type=_port, default=0, help="on 127.0.0.1; default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def execute(options: argparse.Namespace) -> int:
    import webbrowser

    from heatline.viewer.serving import ViewServer
    from heatline.viewer.watched_file import WatchedFile

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server removes its files
    with ViewServer(WatchedFile(options.file), options.port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Heatline's viewer is at {server.address} (Ctrl+C ends it)", flush=True)
        if not options.no_browser and has_screen():
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(server.write_redirect(),), daemon=True).start()
        server.serve_forever()
    return 0


def has_screen() -> bool:
    """Without one, a text browser would take over the terminal, and could not show the page."""
    return sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= _LAST_PORT):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to {_LAST_PORT}")
    return int(text)
