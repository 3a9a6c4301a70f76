"""Mailed links, by which someone shows that an address is theirs.

Nothing here looks at the subscribers. So no word, status or delay can reveal who they are.
"""

import logging
import math
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, false, func, select

from nightdesk.clock import now
from nightdesk.digest.mail.compose import sender_of, single_mail, to_wire
from nightdesk.digest.mail.transport import connector
from nightdesk.digest.signing import Signer
from nightdesk.outcomes import BadInput
from nightdesk.store.tables import link_requests, mailed_links
from nightdesk.text import counted, one_line
from nightdesk.web.reader import tokens
from nightdesk.web.reader.visits import ErrorPage, ReaderSite

log = logging.getLogger(__name__)

LIFETIME, SECOND_PRESS = timedelta(hours=1), timedelta(minutes=2)
# How often a link may be asked for. The counts are in the store, so all processes share them.
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
FOR_A_MAILBOX = {HOUR: 3, DAY: 10}
FOR_A_CLIENT = {HOUR: 20, DAY: 60}
FOR_ALL = {HOUR: 600}  # many clients together must not ruin the relay's name


def send(site: ReaderSite, host: str, address: str, *, subscribes: bool, goes_to: str = "") -> None:
    """Returns at once, and the mail follows."""
    try:
        connect, sender = connector(site.project, "links"), sender_of(site.project.settings)
    except BadInput as error:
        log.error("A reader asked for a link, which cannot be sent. %s", error)
        raise ErrorPage(503, "We cannot send mail just now", "Please try again later.") from None
    with site.project.db.write() as tx:
        if not (wait := _count_request(tx, site.signer, host, address)):
            link = {"address": address, "subscribes": subscribes, "goes_to": goes_to}
            token = tokens.issue(tx, mailed_links, LIFETIME, **link)
    if wait:
        words = f"That address has been sent several links that are not used yet. {_when(wait)}"
        raise ErrorPage(429, "No new link was sent", f"{words} Look in your spam folder too.")
    mail = _compose(site, address, token, subscribes)
    site.mailer.send(connect, sender[1], address, mail)


def find(connection: Connection, token: str, page_secret: str = "") -> Row[Any]:
    """A used link still opens for the page that used it, whose button may be pressed twice."""
    used_by = mailed_links.c.used_by
    is_ours = used_by == tokens.hashed(page_secret) if page_secret else false()
    query = select(mailed_links).where(
        tokens.opens(mailed_links, token), used_by.is_(None) | is_ours
    )
    if link := connection.execute(query).first():
        return link
    raise ErrorPage(410, "This link no longer works", "A link works once, and for an hour.")


def use_up(tx: Connection, signer: Signer, token: str, page_secret: str) -> Row[Any]:
    """Other links to the same address go with it. It no longer counts against that address."""
    link, asked = find(tx, token, page_secret), link_requests.c
    if link.used_by is None:
        theirs = mailed_links.c.address == link.address
        tx.execute(mailed_links.delete().where(theirs, mailed_links.c.hash != link.hash))
        used = {"used_by": tokens.hashed(page_secret), "expires_at": now() + SECOND_PRESS}
        tx.execute(mailed_links.update().filter_by(hash=link.hash), used)
        its_request = select(func.max(asked.id)).where(
            asked.mailbox == _mailbox(signer, link.address), asked.at <= link.expires_at - LIFETIME
        )
        tx.execute(link_requests.update().filter_by(id=tx.scalar(its_request)), {"mailbox": None})
    return link


def _compose(site: ReaderSite, to: str, token: str, subscribes: bool) -> bytes:
    settings = site.project.settings
    action = "Confirm your subscription to" if subscribes else "Sign in to"
    subject = f"{action} {one_line(settings.digest.title)}"
    # An expired link is forgotten, so only its address can say where to ask for another.
    link = f"{site.url}/link/{token}{'?subscribe' * subscribes}"
    body = (
        f"{subject}:\n\n{link}\n\n"
        "The link works once, and for an hour.\n"
        "If you did not ask for it, ignore this mail, and nothing will change.\n"
    )
    return to_wire(single_mail(settings, to, subject, body))


def _count_request(tx: Connection, signer: Signer, host: str, address: str) -> timedelta:
    """Returns how long the mailbox must wait. That is the same whether or not it subscribes."""
    asked = link_requests.c
    client, mailbox = signer.sign("client", _network(host)), _mailbox(signer, address)
    tx.execute(link_requests.delete().where(asked.at < now() - DAY))
    if wait := max(_wait(tx, FOR_A_CLIENT, asked.client == client), _wait(tx, FOR_ALL)):
        raise ErrorPage(429, "No link was sent", f"Too many links were asked for. {_when(wait)}")
    wait = _wait(tx, FOR_A_MAILBOX, asked.mailbox == mailbox)
    row = {"at": now(), "client": client, "mailbox": None if wait else mailbox}
    tx.execute(link_requests.insert(), row)
    return wait


def _wait(tx: Connection, limits: dict[timedelta, int], *tests: ColumnElement[bool]) -> timedelta:
    """Until none of the limits is reached."""
    latest = select(link_requests.c.at).where(*tests).order_by(link_requests.c.at.desc()).limit(1)
    waits = [timedelta(0)]
    for period, most in limits.items():
        if oldest_counted := tx.scalar(latest.offset(most - 1)):
            waits.append(oldest_counted + period - now())
    return max(waits)


def _when(wait: timedelta) -> str:
    unit, name = (HOUR, "hour") if wait > HOUR else (timedelta(minutes=1), "minute")
    return f"You can ask again in {counted(math.ceil(wait / unit), name)}."


def _network(host: str) -> str:
    """One household has a whole block of IPv6 addresses, commonly a /56."""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((address.packed, 56), strict=False))
    return str(address)


def _mailbox(signer: Signer, address: str) -> str:
    """A +tag, and at some providers a dot, makes another address for the same person."""
    local, _, domain = address.partition("@")
    return signer.sign("mailbox", f"{local.partition('+')[0].replace('.', '')}@{domain}")
