"""A signed-in reader's own pages: their profile, their forums, and leaving."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Response
from sqlalchemy import Connection, select
from starlette.datastructures import FormData

from nightdesk.digest.sources import DESK
from nightdesk.digest.subscribers import erasure, joining, journal, readers
from nightdesk.digest.subscribers.readers import Reader
from nightdesk.store import tables
from nightdesk.text import one_line
from nightdesk.web.pages import fingerprint
from nightdesk.web.reader import my_board
from nightdesk.web.reader.visits import ErrorPage, OurForm, ReaderVisit, Visiting

router = APIRouter()


@router.get("/profile")
def profile(visit: Visiting) -> Response:
    reader, hidden = visit.require_reader(), {f"{DESK}:{each}" for each in visit.hidden}
    shown = reader._replace(forums=[key for key in reader.forums if key not in hidden])
    # A board's key may be a category's, and so only built-in forums can be counted.
    is_countable = all(key.removeprefix(f"{DESK}:").isdecimal() for key in shown.forums)
    count = len(shown.forums) if is_countable else None
    about = {"count": count, "seen": visit.db.query(_profile, reader)}
    return visit.page("profile.html", reader=shown, frequencies=readers.FREQUENCIES, **about)


@router.post("/profile")
def save_profile(visit: Visiting, form: OurForm) -> Response:
    if form.get("format") not in ("html", "text") or form.get("days") not in readers.FREQUENCIES:
        raise ErrorPage(400, "Nothing was changed", "Choose a format, and how often it comes.")
    reader, name = visit.require_subject(form), one_line(str(form.get("name", "")))
    if len(name) > readers.LONGEST_NAME:
        too_long = f"A name may have at most {readers.LONGEST_NAME} characters."
        raise ErrorPage(400, "Nothing was changed", too_long)
    with _as_seen(visit, form, reader, _profile) as tx:
        mail = {"html": form["format"] == "html", "frequency": form["days"]}
        readers.change(tx, reader.id, name=name, **mail)
    return visit.go_to("/profile?done=saved")


@router.post("/profile/suspend")
def suspend(visit: Visiting, form: OurForm) -> Response:
    return _set_flag(visit, form, suspended=True)


@router.post("/profile/resume")
def resume(visit: Visiting, form: OurForm) -> Response:
    return _set_flag(visit, form, suspended=False)


@router.post("/profile/unsubscribe")
def unsubscribe(visit: Visiting, form: OurForm) -> Response:
    return _set_flag(visit, form, unsubscribed=True)


def _set_flag(visit: ReaderVisit, form: FormData, **flag: bool) -> Response:
    visit.db.apply(readers.change, visit.require_subject(form).id, **flag)
    journal.try_to_write(visit.project)
    return visit.go_to("/profile")


@router.get("/profile/erase")
def offer_to_erase(visit: Visiting) -> Response:
    visit.require_reader()
    return visit.page("erase.html")


@router.post("/profile/erase")
def erase(visit: Visiting, form: OurForm) -> Response:
    is_second_press = not visit.reader and _is_erased(visit, str(form.get("reader")))
    if not is_second_press:
        erasure.erase(visit.project, visit.require_subject(form))
    return visit.go_to_signed_out("/?done=erased")


@router.get("/my-board")
def choose_forums(visit: Visiting) -> Response:
    reader, boards = visit.require_reader(), visit.project.settings.digest.boards
    if boards and not reader.board:  # they may have joined one since they signed in
        reader = joining.find_or_add(visit.project, reader.address or "", subscribe=False) or reader
    offered = my_board.offers(visit.project, reader)
    board = visit.db.query(my_board.load, reader)
    return visit.page(
        "my_board.html",
        ours=offered[0],
        others=offered[1:],
        board=board,
        seen=visit.db.query(_choices, reader),
        hosts=my_board.hosts_of(visit.project),
        groups=my_board.groups(visit.project, reader, offered),
    )


@router.post("/my-board")
def save_forums(visit: Visiting, form: OurForm) -> Response:
    """Only what the page showed, and is still on offer, changes. So an outage loses no choice."""
    reader = visit.require_subject(form)
    offered, shown = my_board.offers(visit.project, reader), set(str(form.get("shown")).split())
    forums = [forum for offer in offered for forum in offer.forums if forum.key in shown]
    groups = [key for key in my_board.groups(visit.project, reader, offered) if key in shown]
    boxes = ("index", "search", "digest", "group")
    ticked = {name: set(map(str, form.getlist(name))) for name in boxes}
    with _as_seen(visit, form, reader, _choices) as tx:
        my_board.save(tx, reader, forums, groups, **ticked)
    is_whole = len(forums) + len(groups) == len(shown)
    return visit.go_to(f"/my-board?done={'saved' if is_whole else 'partly-saved'}")


@contextmanager
def _as_seen(
    visit: ReaderVisit,
    form: FormData,
    reader: Reader,
    state: Callable[[Connection, Reader], object],
) -> Iterator[Connection]:
    """A transaction that is undone if it overwrites a change made since the page was loaded.

    A second press of the same button overwrites nothing, and so passes.
    """
    with visit.db.write() as tx:
        before = state(tx, reader)
        yield tx
        if form.get("seen") != fingerprint(before) and state(tx, reader) != before:
            words = "Your choices have changed since that page was loaded, perhaps in another tab."
            raise ErrorPage(409, "Nothing was changed", words)


def _profile(connection: Connection, reader: Reader) -> object:
    columns = tables.readers.c["name", "html", "frequency"]
    return connection.execute(select(*columns).filter_by(id=reader.id)).one()


def _choices(connection: Connection, reader: Reader) -> object:
    chosen = connection.scalar(select(tables.readers.c.forums).filter_by(id=reader.id))
    return chosen, my_board.load(connection, reader)


def _is_erased(visit: ReaderVisit, number: str) -> bool:
    reader_id = int(number) if number.isdecimal() and len(number) < 10 else 0
    emptied = select(tables.readers.c.id).filter_by(id=reader_id, address=None, member_id=None)
    return bool(visit.db.scalar(emptied))
