"""The outside world: it sends alerts and files, asks for digests, and remembers what it sent."""

import io
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, product

from imapclient import IMAPClient
from PIL import Image

from nightdesk.clock import today
from nightdesk.digest.subscribers import subscriptions
from nightdesk.files import features
from nightdesk.outcomes import Fault
from nightdesk.store import posts
from tests.newsroom import alert, story

READERS = [f"reader{number}@example.org" for number in range(200)]
FORUMS = ("Press clippings", "Features")
CODES = ["w" + "".join(letters) for letters in product("abcdefgh", repeat=3)]


@dataclass
class Upload:
    code: str
    name: str
    data: bytes


class Traffic:
    def __init__(self, desk, web, account, api, dice):
        self._desk, self.web, self._account, self._api, self._dice = desk, web, account, api, dice
        self.landing, self.day = desk.home / "landing", today(desk.project.settings.site.timezone)
        self.mails, self.stories, self.uploads, self.digests = [], [], [], 0
        self._unsent, self._codes, self._rounds = [], iter(CODES), count()
        self._moving = threading.Lock()

    def open_for_business(self):
        project, rows = self._desk.project, (f"{c},Work {c},daily,Features\n" for c in CODES)
        (register := project.home / "features.csv").write_text(
            "code,name,days,forum\n" + "".join(rows)
        )
        with project.db.write() as tx:
            features.save(tx, features.read_file(register, {}).entries)
            for forum in FORUMS:
                posts.forum_named(tx, forum)
        rows = (f"{address},{'|'.join(FORUMS)}\n" for address in READERS)
        (readers := project.home / "readers.csv").write_text("email,forums\n" + "".join(rows))
        assert not subscriptions.import_file(project, readers).problems

    def send_more(self):
        """Every fourth time, enough links for a batch and a corrected file."""
        is_big = next(self._rounds) % 4 == 3
        first = len(self.stories) + 1
        new = [story(n, f"Paper {n % 5}") for n in range(first, first + (12 if is_big else 2))]
        again = self._dice.sample(self.stories, min(len(self.stories), 1))
        self.stories += new
        self.mails.append(alert(new + again, self.web).replace(b"\n", b"\r\n"))
        self._unsent.append(self.mails[-1])
        self.deliver()
        self._land(*((self.uploads[-1].code, "corrected/") if is_big else (next(self._codes), "")))

    def deliver(self):
        """Like any mail server, it keeps what Dovecot has not taken. Says whether all has gone."""
        with suppress(OSError, IMAPClient.Error):
            while self._unsent:
                self._account.deliver(self._unsent[0])
                del self._unsent[0]
        return not self._unsent

    def ask_for_digest(self):
        """Says whether Airflow took the order. Its id keeps a repeated one from counting twice."""
        order = {"dag_run_id": f"drill-{self.digests}", "logical_date": None}
        try:
            self._api("POST", "dags/nightly_digest/dagRuns", order)
        except (OSError, Fault) as error:
            if "answered 409" not in str(error):
                return False
        self.digests += 1
        return True

    def has_landed(self):
        with self._moving:
            return any(self.landing.glob("*.png"))

    @contextmanager
    def landing_gone(self):
        """As with a share that has dropped off: uploads go on, where Nightdesk cannot see them."""
        usual = self.landing
        with self._moving:
            self.landing = usual.rename(usual.with_name("landing-gone"))
        try:
            yield
        finally:
            with self._moving:
                self.landing = self.landing.rename(usual)

    def _land(self, code, folder):
        noise = Image.frombytes("RGB", (12, 4), self._dice.randbytes(12 * 4 * 3))
        noise.resize((1200, 400)).save(picture := io.BytesIO(), "PNG")
        upload = Upload(code, f"{folder}{code}{self.day:%y%m%d}.png", picture.getvalue())
        with self._moving:
            (path := self.landing / upload.name).parent.mkdir(exist_ok=True)
            path.write_bytes(upload.data)
        self.uploads.append(upload)
