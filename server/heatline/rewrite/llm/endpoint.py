"""The model that the user named, where it is, and which key may go there.

Every front end reads this from its own environment and command line, and from nowhere else: LSP messages may be traced
into a log, and an editor may fill its settings from a file in the workspace.
"""

import ipaddress
import re
import socket
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from heatline import extras
from heatline.errors import HeatlineError

OPENAI_URL = "https://api.openai.com/v1"

_OPENAI_HOST = "api.openai.com"
_OLLAMA_HOST = "ollama.com"
_OLLAMA_CLOUD_TAG = re.compile(r":\s*([^:/]*-)?cloud\s*$", re.IGNORECASE)
_PORTS = {"http": 80, "https": 443}
_LOOPBACK_NAMES = {"localhost.localdomain": "localhost", "ip6-localhost": "::1", "ip6-loopback": "::1"}


class Origin(NamedTuple):
    """What makes two addresses the same server."""

    scheme: str
    host: str
    port: int


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(default=OPENAI_URL, repr=False)  # it can hold a password or a token
    key: str | None = field(default=None, repr=False)
    gets_openai_variables: bool = field(default=False, kw_only=True)  # such as OPENAI_ORG_ID, which the SDK reads

    @property
    def origin(self) -> Origin | None:
        """None if the address is not valid."""
        return _origin(self.url)

    @property
    def host(self) -> str:
        """The only part of the address that may be shown."""
        return self.origin.host if self.origin else ""

    @property
    def loopback(self) -> str | None:
        """What to connect to, if the host is this machine.

        No resolver is asked: a name server could say "loopback" before the user's consent, and something else after.
        """
        name = self.host.encode("idna").decode().removesuffix(".")
        if f".{name}".endswith(".localhost"):
            return "localhost"
        try:
            # inet_aton knows the short, octal and hexadecimal forms, such as 127.1.
            address = ipaddress.ip_address(name if ":" in name else socket.inet_aton(name))
        except (OSError, ValueError):
            return _LOOPBACK_NAMES.get(name)
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_unspecified:  # servers print this address when they listen on all
            return "127.0.0.1" if address.version == 4 else "::1"
        return str(address) if address.is_loopback else None

    @property
    def remote_host(self) -> str | None:
        """Where source ends up, if it leaves this machine. Ollama passes the requests for its cloud models on."""
        hosts = [] if self.loopback else [self.host]
        if _OLLAMA_CLOUD_TAG.search(self.model) and self.host != _OLLAMA_HOST:
            hosts.append(_OLLAMA_HOST)
        return " and ".join(hosts) if hosts else None

    def check(self) -> None:
        """Raises HeatlineError for what can be seen to be wrong without a request."""
        extras.require("llm", "asking a model")
        if not self.origin:
            raise HeatlineError(
                "bad-endpoint", "the endpoint is not a web address", "give one such as http://localhost:11434/v1"
            )
        if _is_openai(self.host) and self.origin.scheme != "https":
            raise HeatlineError("bad-endpoint", "OpenAI is asked only over https", f"use the address {OPENAI_URL}")
        if _is_openai(self.host) and not self.key:
            raise HeatlineError(
                "no-api-key",
                "there is no key for OpenAI",
                "set one in OPENAI_API_KEY or in the editor, or name another endpoint",
            )
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise HeatlineError(
                "bad-api-key", "the API key has a line break or a character that is not ASCII", "set it again"
            )


def take_endpoint(
    environment: MutableMapping[str, str], *, model: str | None = None, url: str | None = None
) -> Endpoint | None:
    """`model` and `url` win over the environment. Heatline's own variables are removed, so no program inherits them."""
    own_model, own_url, own_key = (
        environment.pop(name, "").strip() for name in ("HEATLINE_MODEL", "HEATLINE_ENDPOINT", "HEATLINE_API_KEY")
    )
    openai_url, openai_key = (environment.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    if not (model := model or own_model):
        return None
    url = (url or own_url or openai_url or OPENAI_URL).strip()
    if not (origin := _origin(url)):
        return Endpoint(model, url)
    is_for_openai = origin == _origin(openai_url) or (origin.scheme == "https" and _is_openai(origin.host))
    is_for_own = not own_url or origin == _origin(own_url)
    key = (own_key if is_for_own else None) or (openai_key if is_for_openai else None)
    return Endpoint(model, url, key or None, gets_openai_variables=is_for_openai)


def _is_openai(host: str) -> bool:
    """Its regional hosts, such as eu.api.openai.com, count too."""
    return f".{host}".endswith(f".{_OPENAI_HOST}")


def _origin(url: str) -> Origin | None:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        origin = Origin(parts.scheme, host, _PORTS[parts.scheme] if parts.port is None else parts.port)
        is_host = re.fullmatch(rb"[\w.:%-]+", host.encode("idna"))
    except (KeyError, ValueError):
        return None
    # An unescaped / ? or # in a password ends the host early, so a part of the credentials would pass for the host.
    is_split_well = url.count("@") == parts.netloc.count("@")
    return origin if is_host and is_split_well and url.isprintable() else None
