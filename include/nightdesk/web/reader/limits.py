"""How often a link may be asked for. The counts are in the store, so all processes share them."""

from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network, ip_address

from sqlalchemy import ColumnElement, Connection, func, select

from nightdesk.clock import now
from nightdesk.digest.signing import Signer
from nightdesk.store.tables import link_requests
from nightdesk.web.reader.visits import Refusal

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
FOR_A_MAILBOX = {HOUR: 3, DAY: 10}
FOR_A_CLIENT = {HOUR: 20, DAY: 60}
FOR_ALL = {HOUR: 600}  # many clients together must not ruin the relay's name


def allows_mail(tx: Connection, signer: Signer, host: str, address: str) -> bool:
    """Count a request. A mailbox at its limit is no Refusal, which would show that it is in use."""
    asked = link_requests.c
    client = signer.sign("client", _network(host))
    mailbox = signer.sign("mailbox", _mailbox(address))
    tx.execute(link_requests.delete().where(asked.at < now() - DAY))
    if _reached(tx, FOR_A_CLIENT, asked.client == client) or _reached(tx, FOR_ALL):
        raise Refusal(429, "Too many requests", "Too many links were asked for. Try again later.")
    allowed = not _reached(tx, FOR_A_MAILBOX, asked.mailbox == mailbox)
    row = {"at": now(), "client": client, "mailbox": mailbox if allowed else None}
    tx.execute(link_requests.insert(), row)
    return allowed


def _reached(tx: Connection, limits: dict[timedelta, int], *tests: ColumnElement[bool]) -> bool:
    requests = select(func.count()).where(*tests)
    return any(
        tx.execute(requests.where(link_requests.c.at > now() - period)).scalar_one() >= most
        for period, most in limits.items()
    )


def _network(host: str) -> str:
    """One household has a whole block of IPv6 addresses, commonly a /56."""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((address.packed, 56), strict=False))
    return str(address)


def _mailbox(address: str) -> str:
    """A +tag, and at some providers a dot, makes another address for the same person."""
    local, _, domain = address.partition("@")
    return f"{local.partition('+')[0].replace('.', '')}@{domain}"
