"""The people who get the digest."""

import re
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import idna
from sqlalchemy import Connection, select

from nightdesk.digest.signing import Signer
from nightdesk.outcomes import BadInput
from nightdesk.store.tables import bounces, readers

LONGEST_NAME = 200

# What every relay takes. It leaves no way into a header or a command.
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"(?=[^@]{{1,64}}@){_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)+")

# Each as readers are offered it. editions/carrying.py has the rules.
FREQUENCIES = {
    "daily": "Every day",
    "weekdays": "Monday to Friday",
    "weekly": "Weekly, on Monday",
    "monthly": "Monthly, on the 1st",
}


# The flags of a reader that stop their mail. The first that is set is their state.
FLAGS = ("unsubscribed", "bounced", "suspended")


class Reader(NamedTuple):
    id: int
    address: str | None = None
    name: str = ""
    board: str | None = None
    member_id: int | None = None
    forums: list[str] = []  # noqa: RUF012 - a tuple's default, and never changed
    html: bool = True
    frequency: str = "daily"
    suspended: bool = False
    bounced: bool = False
    unsubscribed: bool = False

    @property
    def label(self) -> str:
        return self.address or f"{self.board} member {self.member_id}"

    @property
    def why_stopped(self) -> str:
        """Empty unless a flag stops their mail."""
        return next((flag for flag in FLAGS if getattr(self, flag)), "")


_COLUMNS = select(*(readers.c[name] for name in Reader._fields)).order_by(readers.c.id)


def clean_address(typed: str) -> str | None:
    local, _, domain = typed.strip().lower().removeprefix("mailto:").rpartition("@")
    address = f"{local}@{_in_ascii(domain)}"
    return address if _ADDRESS.fullmatch(address) and len(address) < 255 else None


@lru_cache(maxsize=10_000)  # most readers share a few domains
def _in_ascii(domain: str) -> str:
    """Empty if it is no domain."""
    try:
        return idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        return ""


def where(connection: Connection, *tests: Any, limit: int | None = None) -> list[Reader]:
    return list(map(Reader._make, connection.execute(_COLUMNS.where(*tests).limit(limit))))


def at_address(connection: Connection, typed: str) -> Reader | None:
    address = clean_address(typed) or typed.strip().lower()  # a stored one may not be clean
    return next(iter(where(connection, readers.c.address == address)), None)


def require(connection: Connection, typed: str) -> Reader:
    if reader := at_address(connection, typed):
        return reader
    raise BadInput(f"No subscriber has the address {typed}.")


def change(tx: Connection, reader_id: int, **columns: Any) -> None:
    tx.execute(readers.update().filter_by(id=reader_id), columns)


def traces(signer: Signer, reader: Reader) -> set[str]:
    """All that is kept of someone who was erased."""
    names = [reader.address, reader.member_id and f"{reader.board}:{reader.member_id}"]
    return {signer.trace(name) for name in names if name}


def forgive_bounces(tx: Connection, reader_id: int) -> None:
    """The evidence stays, but no longer counts."""
    tx.execute(bounces.update().filter_by(reader_id=reader_id).values(forgiven=True))
    change(tx, reader_id, bounced=False)


def outbox_name(recipient: str) -> str:
    return f"{quote(recipient, safe='@+')[:240]}.eml"
