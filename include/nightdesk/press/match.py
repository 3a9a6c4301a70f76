"""The match stage: decide whom an article is about."""

from pathlib import Path

from nightdesk.outcomes import Held, Rejected
from nightdesk.press import articles, register
from nightdesk.press.matching import Matcher, load_topic
from nightdesk.project import Project
from nightdesk.store import items
from nightdesk.store.items import Item


class Match:
    def __init__(self, project: Project) -> None:
        self._db = project.db
        with self._db.read() as connection:
            entities = register.load(connection)
        self._matcher = Matcher(entities, load_topic(topic_file(project))) if entities else None

    def __call__(self, link: Item) -> str:
        if self._matcher is None:
            raise Held("The register is empty. Fill it with: nightdesk entities import FILE")
        with self._db.read() as connection:
            clipping = articles.load(connection, link.id)
        verdict = self._matcher.match(
            clipping.url, clipping.title, clipping.text, fragment=clipping.from_alert
        )
        with self._db.write() as tx:
            register.file_under(tx, link.id, verdict.entities)
            items.change(tx, link.id, facts=link.facts | {"suggestions": verdict.suggestions})
        if clipping.from_alert and verdict.outcome != "matched":
            raise Held(
                "The page is out of reach, and the alert's own words are not enough to file it. "
                + verdict.why
            )
        if verdict.outcome == "review":
            raise Held(verdict.why)
        if verdict.outcome == "rejected":
            raise Rejected(verdict.why)
        return verdict.why


def topic_file(project: Project) -> Path | None:
    named = project.settings.press.topic
    return project.home / named if named else None
