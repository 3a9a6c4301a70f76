"""The rules that links are matched by: the register and the topic profile, as they are now."""

from pathlib import Path

from sqlalchemy import Connection

from nightdesk.press import register
from nightdesk.press.matching import Matcher, load_topic
from nightdesk.press.matching.topic import Topic
from nightdesk.project import Project
from nightdesk.store import marks

# Kept in the store, which every worker shares.
_EDITED_TOPIC = "topic profile"


def topic_file(project: Project) -> Path | None:
    named = project.settings.press.topic
    return project.home / named if named else None


def edited_topic(connection: Connection) -> Topic | None:
    edited = marks.get(connection, _EDITED_TOPIC)
    return Topic.model_validate(edited) if edited else None


def save_topic(tx: Connection, topic: Topic | None) -> None:
    """It takes the file's place. None goes back to the file."""
    marks.keep(tx, _EDITED_TOPIC, topic and topic.model_dump())


def topic(project: Project) -> Topic:
    with project.db.read() as connection:
        return edited_topic(connection) or load_topic(topic_file(project))


def version(project: Project) -> object:
    """It changes whenever a verdict might."""
    with project.db.read() as connection:
        changed = marks.get(connection, register.CHANGED)
    return topic(project), changed


def matcher(project: Project) -> Matcher:
    with project.db.read() as connection:
        entities = register.load(connection)
    return Matcher(entities, topic(project))
