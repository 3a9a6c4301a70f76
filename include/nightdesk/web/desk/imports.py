"""Importing and exporting the lists. An import first shows what it will change."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Response, UploadFile

from nightdesk.changes import Change, describe
from nightdesk.lists import LISTS
from nightdesk.outcomes import BadInput
from nightdesk.sheets import grouped
from nightdesk.text import counted, printable
from nightdesk.web.desk.visit import Desk, download

router = APIRouter()

LISTED_PROBLEMS = 100


class Subject(StrEnum):
    ENTITIES = "entities"
    FEATURES = "features"
    FORUMS = "forums"
    DOMAINS = "domains"
    SUBSCRIBERS = "subscribers"


WITH_ADDRESSES = (Subject.SUBSCRIBERS, Subject.FEATURES)  # and so only for editors to export


@router.get("/import/{subject}")
def form(visit: Desk, subject: Subject) -> Response:
    return visit.page("import.html", subject=subject, columns=LISTS[subject].columns)


@router.post("/import/{subject}")
def take(visit: Desk, subject: Subject, file: UploadFile) -> Response:
    def review(changes: Sequence[Change], problems: Sequence[str]) -> None:
        if changes:
            new = sum(change.before is None for change in changes)
            question = f"Add {new:,} and change {len(changes) - new:,}?"
            left_out = [f"{counted(len(problems), 'row')} will be left out:"] if problems else []
            details = [*describe(changes), *left_out, *grouped(problems)[:LISTED_PROBLEMS]]
            visit.confirm(question, "Import", *details, about=changes)

    with saved(file) as path:
        read = LISTS[subject].import_file(visit.project, path, review)
    summary = read.summary(LISTS[subject].columns)
    if read.problems:
        raise BadInput(f"{summary}\n{read.complaint()}")
    return visit.done(summary, subject)


@router.get("/export/{subject}")
def export(visit: Desk, subject: Subject, kind: Literal["csv", "xlsx"] = "csv") -> Response:
    from nightdesk import exports  # slow to import

    if subject in WITH_ADDRESSES:
        visit.require_editor()
    content, _ = LISTS[subject].export(visit.project, subject, kind)
    return download(content, f"{subject}.{kind}", exports.MEDIA_TYPES[kind])


@contextmanager
def saved(upload: UploadFile) -> Iterator[Path]:
    """On disk, under a safe form of its name. An error calls it by the name its sender knows."""
    name = printable(upload.filename or "")
    if not name:
        raise BadInput("Choose a file first.")
    stem = re.sub(r"\W", "_", Path(name).stem[:50]) or "upload"
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{stem}{Path(name).suffix[:10]}")
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        try:
            yield path
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), name)) from None
