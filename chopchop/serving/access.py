"""Who may use the server: programs on this machine, or those with the key, and no web page."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from chopchop.errors import ChopChopError
from chopchop.serving.errors import ApiError


def is_loopback(host: str) -> bool:
    """No name is looked up, since its owner could point it elsewhere at any moment."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_address(host: str, api_key: str | None) -> None:
    """Raises unless it is safe to listen on `host`."""
    if api_key is not None and not (
        api_key.isascii() and api_key.isprintable() and api_key == api_key.strip() != ""
    ):
        raise ChopChopError("an API key is printable ASCII, with no blank at either end")
    if api_key is None and not is_loopback(host):
        raise ChopChopError(
            f"other machines can reach {host!r}, so the server listens there only with an API key. "
            "Set CHOPCHOP_API_KEY, or pass --api-key."
        )


def check_headers(headers: Mapping[str, str], api_key: str | None) -> None:
    """Raises unless the sender of a request with these headers may use the server.

    A browser marks what a page sends with `Origin` or `Sec-Fetch-Site`. A page whose name was
    pointed at this machine (DNS rebinding) still has that name in `Host`, and lacks the key.
    """
    if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
        raise ApiError(403, "browser_request", "this server takes no requests from web pages")
    if api_key is not None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode(), api_key.encode())
        if not (is_right and scheme.lower() == "bearer"):
            raise ApiError(401, "invalid_api_key", "the API key is missing or wrong")
    elif not is_loopback(_host_name(headers.get("host", ""))):
        message = "a server with no API key answers only under localhost or a loopback address"
        raise ApiError(403, "unknown_host", message)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
