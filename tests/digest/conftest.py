import email
from datetime import date, timedelta
from email import policy

import pytest
from sqlalchemy import select

from benchmarks.board import GUEST, REGISTERED, SETTING, Board
from nightdesk.clock import start_of
from nightdesk.digest.nightly import Night
from nightdesk.digest.subscribers import readers, subscriptions
from nightdesk.store import tables
from tests.newsroom import Newsroom

FRIDAY = date(2026, 10, 23)  # London's clocks go back that Sunday


def day(number):
    return FRIDAY + timedelta(days=number)


class DigestDesk(Newsroom):
    """With a board of five members, an open forum (1) and one for members (2)."""

    def __init__(self, home, database=None):
        super().__init__(home, database)
        self.board = Board(home / "board.db")
        self.board.add_forum(1, "Open &amp; free", (GUEST, REGISTERED))
        self.board.add_forum(2, "Members")
        self.board.add_members(range(2, 7))
        self.add_connection("bb", self.board.uri)
        self.set(digest__boards=[SETTING], site__timezone="Europe/London")

    def __exit__(self, *_):
        self.board.close()
        super().__exit__()

    def relay_through(self, uri):
        public = "https://digest.example.org"
        self.connect("smtp", uri, smtp__sender="digest@example.org", digest__public_url=public)

    def subscribe(self, table):
        return self.import_list(table).problems

    def import_list(self, table):
        (self.home / "readers.csv").write_text(table)
        return subscriptions.import_file(self.project, self.home / "readers.csv")

    def add_category(self, number, name, *forums):
        self.board.add_forum(number, name, (GUEST, REGISTERED))
        self.board.sql("UPDATE bb_forums SET forum_type = 0 WHERE forum_id = ?", [number])
        for forum in forums:
            self.move_forum(forum, under=number)

    def move_forum(self, forum, under):
        self.board.sql("UPDATE bb_forums SET parent_id = ? WHERE forum_id = ?", [under, forum])

    def post(self, text, forum=1, on=0, **columns):
        midnight = start_of(day(on), self.project.settings.site.timezone)
        return self.board.add_post(forum, text, post_time=int(midnight.timestamp()), **columns)

    def prepare(self, on=0, kind="scheduled", **options):
        night = Night(self.project, f"{kind} {on}", kind, day(on), **options)
        for forum in night.snapshot():
            night.extract(forum)
        return night

    def send(self, on=0, **options):
        """Returns the edition's outbox."""
        night = self.prepare(on, **options)
        for shard in night.shards():
            night.send(shard)
        night.report()
        return {
            path.stem.partition("@")[0]: email.message_from_bytes(
                path.read_bytes(), policy=policy.default
            )
            for path in (self.project.private / "outbox").glob(f"{day(on)}*/*.eml")
        }

    def readers(self):
        with self.project.db.read() as connection:
            return readers.where(connection)

    def ledger(self):
        query = select(tables.readers.c.address, tables.ledger.c.state).join(tables.ledger)
        with self.project.db.read() as connection:
            return dict(connection.execute(query).all())


def text_of(mail, kind="plain"):
    return mail.get_body([kind]).get_content()


@pytest.fixture
def newsroom_class():
    return DigestDesk
