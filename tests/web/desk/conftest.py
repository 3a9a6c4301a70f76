import re
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.routing import Mount

from nightdesk.web.desk.app import ROUTERS, make_app
from nightdesk.web.desk.host import User
from nightdesk.web.desk.staleness import stamps
from nightdesk.web.desk.visit import NEWS_COOKIE
from tests.newsroom import story

EDITOR, VIEWER = User("editor", True, True), User("viewer", True, False)
UNKNOWN = "The Faraway Business Improvement District"


class StandIn:
    """For Airflow. tests/dags/test_desk.py has the real one."""

    root, user, sending = "/", EDITOR, False

    def __init__(self):
        self.finished = []

    async def identify(self, request):
        return self.user

    def troubles(self):
        return []

    def is_sending(self):
        return self.sending

    def finish_edition(self, name, user):
        self.finished.append(name)


class Editor(TestClient):
    def __init__(self, desk):
        self.desk, self.host = desk, StandIn()
        app = Starlette(routes=[Mount("/nightdesk", make_app(self.host))])
        super().__init__(
            app, "http://127.0.0.1/nightdesk", headers={"Sec-Fetch-Site": "same-origin"}
        )

    def soup(self, path):
        return BeautifulSoup(self.get(path).raise_for_status().text, "lxml")

    def send_form(self, path, files=None, **fields):
        """As the desk's script does. Returns what the editor is told."""
        answer = self.post(path, data=fields, files=files, headers={"Accept": "application/json"})
        return answer.json().get("error") or unquote(answer.cookies[NEWS_COOKIE])

    def decide(self, action, *items, **fields):
        with self.desk.project.db.read() as connection:
            now = stamps(connection, [item.id for item in items])
        seen = [f"{item.id} {item.state} {now[item.id].split()[2]}" for item in items]
        return self.send_form("decisions", action=action, item=seen, **fields)

    def press(self, path, key):
        """Send the form that a key would."""
        form = self.soup(path).select_one(f'[aria-keyshortcuts="{key}"]').find_parent("form")
        fields = {field["name"]: field["value"] for field in form.select("[name]")}
        return self.send_form("decisions", **fields)

    def listed(self, path):
        links = self.soup(path).select("tbody td:first-child a")
        return [int(link["href"].rpartition("/")[2]) for link in links]


def every_route():
    for route in (route for router in ROUTERS for route in router.routes):
        path = re.sub(r"\{\w+\}", "1", route.path.replace("{subject}", "entities"))
        yield from ((method, path) for method in route.methods)
    yield from (("GET", "/static/desk.js"), ("GET", "/shared/base.css"))


def clip(desk, web, number, about="Saltmere BID", paper="Saltmere Echo"):
    web.serve_story(sample := story(number, paper, about))
    return desk.clip(sample.url(web.port))


def in_doubt(desk, web, number, **options):
    """It is about a BID that the register lacks, in a town that has two."""
    link = clip(desk, web, number, "The Harbourside BID in Eastbrook", **options)
    assert link.state == "held"
    return link


@pytest.fixture
def editor(desk, monkeypatch):
    monkeypatch.setenv("NIGHTDESK_HOME", str(desk.home))
    return Editor(desk)


@pytest.fixture
def either_editor(either_desk, monkeypatch):
    monkeypatch.setenv("NIGHTDESK_HOME", str(either_desk.home))
    return Editor(either_desk)
