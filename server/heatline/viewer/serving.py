"""The web server of `heatline view`. `web/served.js` is its client.

A profile holds source code, so it listens only on the loopback address, under a path that nobody can guess.
"""

import contextlib
import json
import os
import re
import secrets
import tempfile
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from socketserver import TCPServer
from typing import Any

import msgspec

from heatline.errors import HeatlineError
from heatline.profiles.files import DEFAULT_FOLDER
from heatline.viewer.drops import Drops
from heatline.viewer.page import render_page
from heatline.viewer.watched_file import WatchedFile

LARGEST_DROP_BYTES = 4 << 30
_LARGEST_LISTING_BYTES = 16 << 20
_CHUNK_BYTES = 1 << 20
_DATA_ROUTE = re.compile(r"data\?seen=([0-9]{1,18})")
_DROP_ROUTE = re.compile(r"drop\?id=([^&]*)(&swapped)?")
_REDIRECT = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={address}">
<title>Heatline</title>
<a href="{address}">Open Heatline's viewer</a>
"""


class ViewServer(ThreadingHTTPServer):
    def __init__(self, file: WatchedFile, port: int) -> None:
        self.file, self.drops = file, Drops()
        self.root = f"/{secrets.token_urlsafe(16)}/"
        self._redirect: Path | None = None
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise HeatlineError(
                "port-unavailable", f"cannot listen on port {port}: {error.strerror}", "choose another --port"
            ) from error

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without HTTPServer's look-up of the host's name, which can take seconds

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}{self.root}"

    def write_redirect(self) -> str:
        """The address to give a browser, whose command line every user can read: a private file that leads here.

        A browser that is packaged as a snap cannot read the temporary folder, so the profiles' own comes first.
        """
        for folder in (DEFAULT_FOLDER, None):
            with contextlib.suppress(OSError):
                descriptor, name = tempfile.mkstemp(".html", "heatline-view-", folder)
                self._redirect = Path(name).absolute()
                with open(descriptor, "w") as file:
                    file.write(_REDIRECT.format(address=self.address))
                return self._redirect.as_uri()
        raise HeatlineError(
            "cannot-write", "cannot write the file that leads the browser to the viewer", "use --no-browser"
        )

    def remove_redirect(self) -> None:
        if self._redirect:
            with contextlib.suppress(OSError):
                self._redirect.unlink()

    def server_close(self) -> None:
        self.remove_redirect()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer

    def do_GET(self) -> None:
        route = self._route()
        if route == "":
            self.server.remove_redirect()
            self._reply(HTTPStatus.OK, render_page(served=True), "text/html")
        elif asked := _DATA_ROUTE.fullmatch(route or ""):
            newer = self.server.file.newer_than(int(asked[1]))
            self._reply(HTTPStatus.OK, json.dumps(newer), "application/json")
        elif asked := _DROP_ROUTE.fullmatch(route or ""):
            try:
                self._reply(HTTPStatus.OK, self.server.drops.data(asked[1], swapped=bool(asked[2])))
            except HeatlineError as error:
                self._reply(HTTPStatus.NOT_FOUND, str(error))
        else:
            self._refuse()

    def do_POST(self) -> None:
        """The body is a line of JSON that lists names, sizes and times of last change, and then the files' contents."""
        if self._route() != "drop":
            return self._refuse()
        with tempfile.TemporaryDirectory(prefix="heatline-drop-") as temporary:
            folder = Path(temporary, "Dropped files")
            try:
                self._receive(folder)
                status, text = HTTPStatus.OK, self.server.drops.add(folder)
            except HeatlineError as error:
                status = HTTPStatus.UNPROCESSABLE_ENTITY
                text = str(error).replace(f"{folder}/", "").replace(str(folder), "what was dropped")
        self._reply(status, text)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the tab was closed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks once a second, which would fill the terminal."""

    def _route(self) -> str | None:
        root = self.server.root
        return (
            self.path[len(root) :] if secrets.compare_digest(self.path[: len(root)].encode(), root.encode()) else None
        )

    def _receive(self, folder: Path) -> None:
        try:
            first_line = self.rfile.readline(_LARGEST_LISTING_BYTES)
            listing = msgspec.json.decode(first_line, type=list[tuple[str, int, float]])
            if sum(max(size, 0) for _, size, _ in listing) > LARGEST_DROP_BYTES:
                raise HeatlineError(
                    "too-large", "more than 4 GB were dropped, which is the limit", "use `heatline view FILE`"
                )
            folder.mkdir()
            for number, (name, size, changed_at) in enumerate(listing, 1):
                path = folder.joinpath(*(part for part in PurePosixPath(name).parts if part.strip("./")))
                if path.is_file():  # two of one name, from different folders
                    path = path.with_stem(f"{path.stem} ({number})")
                self._store(path, size)
                os.utime(path, (changed_at, changed_at))
        except (OSError, OverflowError, ValueError, msgspec.DecodeError) as error:
            raise HeatlineError(
                "bad-upload", f"cannot take what was dropped ({error})", "use `heatline view FILE`"
            ) from error

    def _store(self, path: Path, size: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            while size > 0 and (chunk := self.rfile.read(min(size, _CHUNK_BYTES))):
                size -= file.write(chunk)

    def _refuse(self) -> None:
        self._reply(HTTPStatus.NOT_FOUND, "Use the whole address that `heatline view` printed.")

    def _reply(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)
