"""The ways in which work on an item can stop short. Each message is written for an editor."""

from datetime import datetime
from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    WAITING = "waiting"
    HELD = "held"
    FAILED = "failed"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    MENTIONED = "mentioned"  # a link that counts as coverage, and has no post
    PUBLISHED = "published"
    READ = "read"  # the good end of a mail, or of a file that was split into others


class Stop(Exception):
    """The item goes no further for now, and nothing is broken."""

    state: State
    until: datetime | None = None


class Held(Stop):
    """It needs a person, a parser or a rule."""

    state = State.HELD


class Rejected(Stop):
    """It is not wanted."""

    state = State.REJECTED


class Mentioned(Stop):
    """It names entities only in passing."""

    state = State.MENTIONED


class Duplicate(Stop):
    """We have it already."""

    state = State.DUPLICATE


class Unpacked(Stop):
    """What it held goes on as items of their own."""

    state = State.READ


class Postponed(Stop):
    """It is tried again at a later time."""

    state = State.WAITING

    def __init__(self, reason: str, until: datetime) -> None:
        super().__init__(reason)
        self.until = until


class PartlyPublished(Postponed):
    """It is published, and comes back to publish the rest."""

    state = State.PUBLISHED


class Fault(Exception):
    """Something outside went wrong, and may be right again later."""


class BadInput(Exception):
    """A setting, file or argument that the user has to correct."""


def explain(error: BaseException) -> str:
    """The message of one of our own errors. Any other error is shown with its type."""
    if isinstance(error, Stop | Fault | BadInput):
        return str(error)
    if cause := getattr(error, "orig", None):  # SQLAlchemy's, which would quote the whole query
        return f"The database failed: {(str(cause).strip() or '?').splitlines()[0]}"
    return f"{type(error).__name__}: {error}"
