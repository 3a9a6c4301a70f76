"""Whom to trust."""

import ssl
from functools import cache

import certifi

from nightdesk.connections import Connection
from nightdesk.net.urls import is_loopback
from nightdesk.outcomes import BadInput


@cache
def verifying_context(ca_file: str | None = None) -> ssl.SSLContext:
    """Trusts the system's authorities, and `ca_file` or else Mozilla's. Slow to make, so kept."""
    context = ssl.create_default_context()
    context.load_verify_locations(ca_file or certifi.where())
    return context


def tls_of(server: Connection, default: str) -> tuple[str, ssl.SSLContext | None]:
    """A mail server's way of using TLS, from its connection's extras."""
    mode = server.extra.get("tls", default)
    if mode == "none" and is_loopback(server.host):
        return mode, None
    if mode not in ("implicit", "starttls"):
        raise BadInput(
            f'tls for {server.host} must be "implicit", "starttls" or, on loopback, "none".'
        )
    try:
        return mode, verifying_context(server.extra.get("ca_file"))
    except OSError as error:
        raise BadInput(f"Cannot use the ca_file of {server.host}: {error}.") from None
