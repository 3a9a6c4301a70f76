"""The week at a glance, and the page of one feature's day, where a file can be uploaded."""

from dataclasses import dataclass
from datetime import date, timedelta

from fastapi import APIRouter, Response, UploadFile
from sqlalchemy import Connection

from nightdesk.clock import today
from nightdesk.files import decisions, features, layout, names, slots, week
from nightdesk.files.week import Cell
from nightdesk.outcomes import BadInput
from nightdesk.store.facts import StoredRendition
from nightdesk.store.items import Item
from nightdesk.web.desk.host import FOR_FILES, FOR_POSTS
from nightdesk.web.desk.visit import Desk, DeskVisit, Field, found

router = APIRouter()

THUMBNAIL_WIDTH = 300
WEEK = timedelta(weeks=1)


@dataclass(frozen=True)
class Shown:
    """One of a day's files."""

    file: Item
    part: str
    state: str
    page: int = 1

    @property
    def thumbnail(self) -> StoredRendition | None:
        pictures = (
            each
            for each in self.file.facts.work.renditions
            if each.role in ("art", "grid") and each.page == self.page
        )
        return min(pictures, key=lambda r: (abs(r.width - THUMBNAIL_WIDTH), r.bytes), default=None)


@router.get("/week")
def grid(visit: Desk, of: date | None = None) -> Response:
    this_day = today(visit.project.settings.site.timezone)
    monday = week.monday_of(_bounded(of or this_day))
    return visit.page(
        "week.html",
        grid=visit.project.db.query(week.load, visit.project, monday),
        files_of=files_of,
        today=this_day,
        before=monday - WEEK,
        after=monday + WEEK,
    )


@router.get("/week/{code}/{day}")
def one_day(visit: Desk, code: str, day: date) -> Response:
    cell = visit.project.db.query(_cell, visit, code, day)
    wanted = [part for part in cell.lacking if part in names.ALL] + list(cell.instalment.history)
    return visit.page(
        "day.html",
        cell=cell,
        files=files_of(cell),
        part_names=names.ALL,
        likely_part=wanted[0] if wanted else names.MAIN,
    )


@router.post("/week/{code}/{day}")
def upload(
    visit: Desk, code: str, day: date, file: UploadFile, part: Field = names.MAIN, seen: Field = ""
) -> Response:
    project = visit.project
    slot = slots.chosen(project.db.query(features.load), code, day, part)
    if not file.filename:
        raise BadInput("Choose a file first.")
    original = decisions.store(project, file.file)
    with project.db.write() as tx:
        if _cell(tx, visit, code, day).stamp != seen:
            raise BadInput(
                "It was not taken: this day's files have changed since the page was loaded. "
                "Reload it."
            )
        said = decisions.upload(project, tx, file.filename, original, slot)
    return visit.done(said, f"week/{code}/{day}", needs=FOR_FILES + FOR_POSTS)


def files_of(cell: Cell) -> list[Shown]:
    """The one that readers see comes first."""
    instalment, order = cell.instalment, [*layout.PREFERENCE, *names.SOLUTIONS]
    good = [
        Shown(files[-1], part, "accepted" if part in instalment.latest else "withdrawn")
        for part, files in instalment.history.items()
    ]
    good.sort(key=lambda each: (each.state == "withdrawn", order.index(each.part)))
    return good + [Shown(e.file, e.part, e.file.state, e.page) for e in reversed(cell.unfinished)]


def _cell(connection: Connection, visit: DeskVisit, code: str, day: date) -> Cell:
    return found(week.load(connection, visit.project, _bounded(day), 1).rows.get(code))[0]


def _bounded(day: date) -> date:
    """Any year can be typed, and the days around the first and the last do not exist."""
    return found(day if 1 < day.year < date.max.year else None)
