"""The register of features."""

from fastapi import APIRouter, Response

from nightdesk.files import features, names
from nightdesk.files.features import Feature
from nightdesk.outcomes import BadInput
from nightdesk.sheets import Line
from nightdesk.store import posts
from nightdesk.web.desk.host import FOR_FILES
from nightdesk.web.desk.staleness import require_as_seen
from nightdesk.web.desk.visit import Desk, Texts, Words, found

router = APIRouter()


@router.get("/features")
def listed(visit: Desk) -> Response:
    rows = list(map(features.cells_of, visit.project.db.query(features.load).values()))
    return visit.page("features.html", rows=rows, default_pattern=names.DEFAULT)


@router.get("/feature")
def form(visit: Desk, code: Words = "") -> Response:
    with visit.read() as connection:
        feature = found(features.load(connection).get(code)) if code else Feature("", "")
        return visit.page(
            "feature.html",
            cells=features.cells_of(feature),
            default_pattern=names.DEFAULT,
            defaults=visit.project.settings.files,
            forums=posts.all_forums(connection),
        )


@router.post("/feature")
def save(visit: Desk, form: Texts, new: bool = False, seen: Words = "") -> Response:
    cells = {column: form.get(column, "") for column in features.HEADINGS}
    with visit.project.db.write() as tx:
        known = features.load(tx)
        before = known.get(cells["code"])
        if not new:
            require_as_seen(before and features.cells_of(before), seen)
        try:
            feature = features.from_line(Line(0, cells, surplus=False), known)
        except ValueError as problem:
            raise BadInput(f"It was not saved: {problem}.") from None
        if new and feature.code in known:
            raise BadInput(f"{known[feature.code].name} has the code “{feature.code}” already.")
        features.save(tx, [feature])
        features.make_forums(tx, [feature], known)
    return visit.done(
        f"Saved {feature.name}. Held files go through again.", "features", needs=FOR_FILES
    )


@router.post("/feature/remove")
def remove(visit: Desk, code: Words = "", seen: Words = "") -> Response:
    with visit.project.db.write() as tx:
        feature = found(features.load(tx).get(code))
        require_as_seen(features.cells_of(feature), seen)
        features.remove(tx, feature)
        loss = "Files that come for it will be held. This cannot be undone."
        visit.confirm(f"Remove {feature.name}?", "Remove", loss)
    return visit.done(f"Removed {feature.name}.", "features")
