"""Decide where a request goes, and with which headers, after the SDK has added what it finds in the environment."""

import base64
import contextlib
import fnmatch
import ipaddress
import urllib.request
from urllib.parse import unquote, urlsplit

import httpx2

from heatline.errors import HeatlineError
from heatline.rewrite.llm.endpoint import Endpoint

NO_KEY = "unused"  # the SDK insists on a key, and would look for one in the environment

_CHAT_PATH = "/chat/completions"
_AZURE_PATH = "/openai/deployments/"
_PLAIN_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "heatline"}


class Route(httpx2.AsyncHTTPTransport):
    """Takes every request to the endpoint's chat address, so that nothing above it can choose another receiver."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.proxy = proxy_for(endpoint)
        super().__init__(proxy=self.proxy)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        endpoint, parts = self._endpoint, urlsplit(self._endpoint.url)
        # The SDK's headers are not filtered by name, because OPENAI_CUSTOM_HEADERS can add or replace any of them.
        headers = httpx2.Headers(request.headers if endpoint.gets_openai_variables else _PLAIN_HEADERS)
        if headers.get("Authorization") == f"Bearer {NO_KEY}":
            del headers["Authorization"]
        headers.update(_credentials(endpoint))
        headers.pop("Host", None)
        if endpoint.loopback:
            headers["Host"] = _authority(endpoint.host.encode("idna").decode(), parts.port)
        # Some resolvers ask a name server about *.localhost, and some do not take 127.1.
        authority = _authority(endpoint.loopback or endpoint.host, parts.port)
        extensions = {**request.extensions, "sni_hostname": endpoint.host} if endpoint.loopback else request.extensions
        path = parts.path.rstrip("/").removesuffix(_CHAT_PATH) + _CHAT_PATH
        url = parts._replace(netloc=authority, path=path, fragment="").geturl()
        return await super().handle_async_request(
            httpx2.Request("POST", url, headers=headers, content=await request.aread(), extensions=extensions)
        )


def proxy_for(endpoint: Endpoint) -> httpx2.Proxy | None:
    """httpx's own choice has no exception for loopback, and fails on a bad proxy even if that one would not be used."""
    origin, proxies = endpoint.origin, urllib.request.getproxies()
    if not origin or endpoint.loopback or not (address := proxies.get(origin.scheme) or proxies.get("all")):
        return None
    if any(_covers(entry.strip(), origin.host) for entry in proxies.get("no", "").split(",")):
        return None
    if urllib.request.proxy_bypass(f"{origin.host}:{origin.port}"):
        return None
    scheme, _, rest = address.partition("://") if "://" in address else ("http", "", address)
    try:
        # GNOME's settings write socks:// for SOCKS5.
        return httpx2.Proxy(f"{'socks5' if scheme == 'socks' else scheme}://{rest}")
    except (ValueError, httpx2.InvalidURL):
        raise HeatlineError(
            "bad-proxy",
            f"the proxy for {endpoint.host} has no valid http, https or socks5 address",
            f"correct {origin.scheme.upper() if proxies.get(origin.scheme) else 'ALL'}_PROXY",
        ) from None


def _covers(entry: str, host: str) -> bool:
    """The entries of NO_PROXY that the standard library does not know: networks, wildcards and web addresses."""
    entry = entry.rpartition("://")[2].strip("[]/")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    return fnmatch.fnmatch(host, entry.lower())


def _authority(host: str, port: int | None) -> str:
    return (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    parts, headers = urlsplit(endpoint.url), {}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
        if _AZURE_PATH in parts.path:
            headers["api-key"] = endpoint.key
    if parts.username or parts.password:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    return headers
