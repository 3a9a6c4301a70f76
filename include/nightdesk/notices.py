"""Telling the operator of a problem, once."""

import hashlib
import logging
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

from nightdesk import durable
from nightdesk.clock import now
from nightdesk.net.smtp import open_relay
from nightdesk.project import Project
from nightdesk.store import marks
from nightdesk.text import one_line

log = logging.getLogger(__name__)


def notify(project: Project, problem: str, subject: str, body: str) -> None:
    """`problem` names it, so that it is told only once. With no relay, it goes to the outbox."""
    mark, settings = f"notified {problem}", project.settings
    with project.db.read() as connection:
        if marks.get(connection, mark):
            return
    name = hashlib.sha256(problem.encode()).hexdigest()[:20]
    mail = EmailMessage()
    mail["From"], mail["To"] = settings.smtp.sender, ", ".join(settings.notify.to) or "operator:;"
    mail["Subject"], mail["Date"] = f"Nightdesk: {one_line(subject)}", format_datetime(now())
    mail["Message-ID"] = f"<{name}@{parseaddr(settings.smtp.sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(body)
    if settings.smtp.connection and settings.notify.to:
        with open_relay(project.connection(settings.smtp.connection)) as relay:
            relay.send_message(mail)
    else:
        durable.write(project.private / "outbox" / "notices" / f"{name}.eml", bytes(mail))
    log.warning("%s. %s", subject, body)
    with project.db.write() as tx:
        marks.keep(tx, mark, now().isoformat())
