"""Whom to trust."""

import ssl
from functools import cache

import certifi


@cache
def verifying_context(ca_file: str | None = None) -> ssl.SSLContext:
    """Trusts the system's authorities, and `ca_file` or else Mozilla's. Slow to make, so kept."""
    context = ssl.create_default_context()
    context.load_verify_locations(ca_file or certifi.where())
    return context
