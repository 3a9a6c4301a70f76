"""One request to the desk: who is asking, and the ways of answering."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, unquote, urlencode

import fastapi
from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from sqlalchemy import ColumnElement, Connection, Table, func, select

from nightdesk.project import Project
from nightdesk.store import queries
from nightdesk.text import counted, listed
from nightdesk.web import pages
from nightdesk.web.desk.host import Host, User

PAGE = 50  # rows
LONGEST_NEWS = 1000  # bytes, so that it fits in a cookie
NEWS_COOKIE, WARNING_COOKIE = "nightdesk_news", "nightdesk_warning"

Thing = TypeVar("Thing")
Id = Annotated[int, fastapi.Path(ge=0, lt=2**31)]
Number = Annotated[int, fastapi.Query(ge=0, lt=2**31)]
Words = Annotated[str, fastapi.Query(max_length=2000, pattern=r"^[^\x00]*$")]
Field = Annotated[str, fastapi.Form()]
Flag = Annotated[bool, fastapi.Form()]

_templates = pages.templates(Path(__file__).with_name("templates"))
_templates.filters["iso_day"] = date.fromisoformat


@dataclass
class Unconfirmed(Exception):
    """The editor is asked, and on a yes the same form comes again with the token."""

    question: str
    details: Sequence[str]
    button: str
    token: str


@dataclass(frozen=True)
class DeskVisit:
    request: Request
    project: Project
    user: User
    host: Host

    def page(self, template: str, **context: Any) -> Response:
        queued = self.project.db.query(queries.run, "queue_length")[0].total
        response = _render(
            self.request,
            template,
            zone=self.project.settings.site.timezone,
            readers_site=self.project.settings.digest.base_url,
            queued=queued,
            news=unquote(self.request.cookies.get(NEWS_COOKIE, "")),
            is_warning=WARNING_COOKIE in self.request.cookies,
            **context,
        )
        for name in {NEWS_COOKIE, WARNING_COOKIE} & self.request.cookies.keys():
            response.delete_cookie(name, _prefix(self.request))
        return response

    def done(
        self, news: str, path: str, *, in_part: bool = False, needs: Sequence[str] = ()
    ) -> Response:
        """Go on to a page of the desk, which shows the news once.

        `needs` has the DAGs that do the rest. The news is a warning if one is paused.
        """
        url, obstacle = f"{_prefix(self.request)}/{path.lstrip('/')}", self.obstacle(needs)
        scripted = _is_scripted(self.request)
        response = JSONResponse({"go": url}) if scripted else RedirectResponse(url, 303)
        brief = news.encode()[:LONGEST_NEWS].decode(errors="ignore")
        brief += " …" * (brief != news) + (f" But the work waits: {obstacle}" if obstacle else "")
        cookie: dict[str, Any] = {"max_age": 60, "path": _prefix(self.request), "httponly": True}
        response.set_cookie(NEWS_COOKIE, quote(brief), **cookie)
        if in_part or obstacle:
            response.set_cookie(WARNING_COOKIE, "1", **cookie)
        return response

    def obstacle(self, dags: Sequence[str]) -> str:
        """Empty unless one of them is paused."""
        paused = sorted(self.host.paused().intersection(dags)) if dags else []
        verb = "is" if len(paused) == 1 else "are"
        return f"{listed(paused)} {verb} paused in Airflow." if paused else ""

    def confirm(self, question: str, button: str, *details: str, about: object = None) -> None:
        """Returns once the editor has said yes to just this question, about just this.

        Until then it raises, which undoes the transaction that it is called in.
        """
        token = pages.fingerprint((question, details, about))
        if self.request.query_params.get("confirmed") != token:
            raise Unconfirmed(question, details, button, token)

    def require_editor(self) -> None:
        """For pages with people's addresses, or with links that act."""
        if not self.user.may_edit:
            raise HTTPException(403, "This holds personal data, so only editors may see it.")

    def count(self, table: Table, *tests: ColumnElement[bool]) -> int:
        return int(self.project.db.scalar(select(func.count()).select_from(table).where(*tests)))

    def read(self) -> AbstractContextManager[Connection]:
        return self.project.db.read()


def _visit(request: Request) -> Iterator[DeskVisit]:
    with Project.open(ask_airflow=request.app.state.host.ask_airflow) as project:
        project.actor = f"{request.state.user.name}, at the desk"
        yield DeskVisit(request, project, request.state.user, request.app.state.host)


async def _texts(request: Request) -> dict[str, str]:
    return {name: text for name, text in (await request.form()).items() if isinstance(text, str)}


Desk = Annotated[DeskVisit, Depends(_visit)]
Texts = Annotated[dict[str, str], Depends(_texts)]  # the form's fields, by name


def editors_only(visit: Desk) -> None:
    visit.require_editor()


def total(matching: int, every: int, noun: str, plural: str = "") -> str:
    """For the heading of a list: "12 entities", or "3 of 12 entities"."""
    return (f"{matching:,} of " if matching != every else "") + counted(every, noun, plural)


def found(thing: Thing | None) -> Thing:
    if thing is None:
        raise HTTPException(404)
    return thing


def refusal(request: Request, status: int, why: str) -> Response:
    """The desk's script shows it inside the form, so that nothing typed is lost."""
    if _is_scripted(request):
        return JSONResponse({"error": why}, status)
    return _render(request, "refusal.html", status, why=why, queued=0, news="")


async def ask(request: Request, unconfirmed: Exception) -> Response:
    """The desk's script shows the question in a dialog. Without the script, it is a page."""
    assert isinstance(unconfirmed, Unconfirmed)
    query = urlencode(dict(request.query_params) | {"confirmed": unconfirmed.token})
    asked = vars(unconfirmed) | {"action": f"{request.url.path}?{query}"}
    if _is_scripted(request):
        return JSONResponse(asked, 409)
    fields = (await request.form()).multi_items()
    return _render(request, "confirm.html", 409, fields=fields, queued=0, news="", **asked)


def download(content: bytes, name: str, media_type: str) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=saved_as, media_type=media_type)


def _render(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    def with_query(**changes: object) -> str:
        query = dict(request.query_params) | changes
        return "?" + urlencode({name: value for name, value in query.items() if value})

    html = _templates.get_template(template).render(
        desk=_prefix(request),
        airflow=request.app.state.host.root,
        may_edit=bool(request.state.user and request.state.user.may_edit),
        with_query=with_query,
        **context,
    )
    return HTMLResponse(html, status)


def _prefix(request: Request) -> str:
    return str(request.scope["root_path"])


def _is_scripted(request: Request) -> bool:
    return request.headers.get("Accept") == "application/json"
