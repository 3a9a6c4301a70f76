"""Subscribers from a spreadsheet."""

import re
from collections.abc import Mapping
from email.utils import parseaddr
from pathlib import Path
from typing import Any

from nightdesk.changes import Review, unreviewed
from nightdesk.digest.sources import open_sources
from nightdesk.digest.subscribers import importing, readers, statuses
from nightdesk.digest.subscribers.forum_names import ForumNames
from nightdesk.digest.subscribers.importing import Entry
from nightdesk.digest.subscribers.readers import Reader
from nightdesk.project import Project
from nightdesk.sheets import YES_OR_NO, Line, Register, Table, read_table
from nightdesk.text import one_line

HEADINGS = {
    "address": ["email", "email address", "mail", "user email", "subscriber email"],
    "name": ["username", "full name"],
    "first name": ["fname", "given name", "forename"],
    "last name": ["lname", "surname", "family name"],
    "member": ["user id", "board user id", "member id"],
    "forums": ["forum", "forum ids", "boards"],
    "format": ["mail format", "email format", "email type", "type"],
    "days": ["frequency", "days a week"],
    "suspended": ["paused"],
    "bounced": ["bounce", "bouncing"],
    "unsubscribed": [],
}
# Beside "Email Address", Mailchimp's "Address" is the postal one.
_VAGUE = ("address", "mail", "username", "type")

# For each column: the field that it sets, and what each word means.
_CHOICES: dict[str, tuple[str, Mapping[str, object]]] = {
    "format": (
        "html",
        {"html": True, "h": True, "": True}
        | dict.fromkeys(("text", "t", "txt", "plain", "plain text", "plain-text"), False),
    ),
    "days": (
        "frequency",
        dict.fromkeys(("daily", "7", "seven", "every day", ""), "daily")
        | dict.fromkeys(("weekdays", "5", "five", "weekday", "mon-fri"), "weekdays")
        | dict.fromkeys(("weekly", "week", "every week", "once a week"), "weekly")
        | dict.fromkeys(("monthly", "month", "every month", "once a month"), "monthly"),
    ),
    **{name: (name, YES_OR_NO) for name in ("suspended", "bounced", "unsubscribed")},
}


class RowReader:
    def __init__(self, forums: ForumNames, first_sheet: str) -> None:
        self._forums, self._first_sheet = forums, first_sheet

    def fields(self, line: Line) -> dict[str, Any]:
        if line.surplus:
            raise ValueError("it has more cells than the header. Separate forums with |")
        cells = {column: one_line(cell) for column, cell in line.cells.items()}
        fields: dict[str, Any] = {}
        if cells.keys() & {"name", "first name", "last name"}:
            parts = f"{cells.get('first name', '')} {cells.get('last name', '')}"
            fields["name"] = cells.get("name") or parts.strip()
            if len(fields["name"]) > readers.LONGEST_NAME:
                raise ValueError(f"its name is longer than {readers.LONGEST_NAME} characters")
        if typed := cells.get("address"):
            fields["address"] = readers.clean_address(
                parseaddr(typed)[1] if "<" in typed else typed
            )
            if not fields["address"]:
                raise ValueError(f'"{typed}" is not an address that mail can be sent to')
        if cells.get("member", "0") not in ("", "0"):
            board, _, number = self._forums.qualified(cells["member"]).partition(":")
            if board not in self._forums.boards or not re.fullmatch(r"[0-9]{1,15}", number):
                raise ValueError(
                    f'"{cells["member"]}" is not a user id on a board in digest.boards'
                )
            fields |= {"board": board, "member_id": int(number)}
        elif not typed:
            raise ValueError("it has neither an address nor a user id")
        elif "member" in cells:
            fields |= {"board": None, "member_id": None}
        if "forums" in cells:
            fields["forums"] = self._forums.read(line.cells["forums"])
        for column in _CHOICES.keys() & cells.keys():
            field, meanings = _CHOICES[column]
            word = cells[column].lower().removesuffix(".0").removesuffix(" days")
            if word not in meanings:
                known = ", ".join(filter(None, meanings))
                raise ValueError(f'{column} is "{cells[column]}", and not one of: {known}')
            fields[field] = meanings[word]
        return fields | dict.fromkeys(self._stops(line), True)

    def _stops(self, line: Line) -> set[str]:
        """The flags that another tool's status columns set, or else the name of the sheet."""
        sheet = line.sheet or self._first_sheet
        states = statuses.states(line)
        if not states and "unsubscribed" not in line.cells:
            states = statuses.of_title(sheet)
            if not states and sheet != self._first_sheet:
                raise ValueError(
                    "this further sheet does not say who subscribes. Give it a status column"
                )
        stops = states & set(readers.FLAGS)
        if statuses.NEVER in states and not stops:
            raise ValueError("they never subscribed, or did not confirm it")
        return stops


def import_file(project: Project, path: Path, review: Review = unreviewed) -> Register[Reader]:
    table = read_table(path, HEADINGS, required=("address", "member"), vague=_VAGUE)
    return import_table(project, table, review)


def import_table(project: Project, table: Table, review: Review = unreviewed) -> Register[Reader]:
    """A row updates the reader with its user id or address."""
    sources = open_sources(project)
    row_reader = RowReader(project.db.query(ForumNames, sources), table.title)
    entries = [Entry(line.place, _fields_or_problem(row_reader, line)) for line in table.lines]
    found = importing.take(project, sources, entries, review)
    ignored = [heading for heading in table.ignored if not statuses.is_read(heading)]
    return found._replace(ignored=ignored, notes=[*table.notes, *found.notes])


def _fields_or_problem(row_reader: RowReader, line: Line) -> dict[str, Any] | ValueError:
    try:
        return row_reader.fields(line)
    except ValueError as problem:
        return problem
