"""What the desk needs from the Airflow that it lives in."""

from dataclasses import dataclass
from typing import Protocol

from fastapi import Request


@dataclass(frozen=True)
class User:
    name: str
    may_view: bool
    may_edit: bool


class Host(Protocol):
    root: str  # the path of Airflow's own pages, ending in a slash

    async def identify(self, request: Request) -> User | None: ...

    def troubles(self) -> list[tuple[str, str]]:
        """What is stopped or failing in Airflow, each with the path of the page that shows it."""

    def is_sending(self) -> bool: ...

    def finish_edition(self, name: str, user: str) -> None: ...
