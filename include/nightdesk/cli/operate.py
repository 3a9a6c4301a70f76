"""Commands for seeing what has happened, and why."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk import screen
from nightdesk.clock import now
from nightdesk.outcomes import BadInput, State
from nightdesk.text import printable

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from nightdesk.store.items import Item

app = typer.Typer()

_SECTIONS = (
    ("Held mail", "mail", State.HELD),
    ("Failed mail", "mail", State.FAILED),
    ("Held links", "link", State.HELD),
    ("Failed links", "link", State.FAILED),
    ("Waiting links", "link", State.WAITING),
    ("Held files", "file", State.HELD),
    ("Failed files", "file", State.FAILED),
    ("Files waiting for their day", "file", State.WAITING),
    ("Mail from senders who are not listed", "mail", State.REJECTED),
)


@app.command()
def status(most: Annotated[int, typer.Option(min=1, help="Rows in each list.")] = 10) -> None:
    """Show what came in, what went out and what is stuck."""
    from nightdesk import health
    from nightdesk.files.deadlines import missed
    from nightdesk.project import Project
    from nightdesk.store import queries

    project = Project.open()
    zone = project.settings.site.timezone
    with project.db.read() as connection:
        totals = queries.run(connection, "totals", since_at=now() - timedelta(days=1))
        if totals:
            rows = ((f"{t.kind}s", t.state, f"{t.recent:,}", f"{t.total:,}") for t in totals)
            screen.table("", ("", "State", "Came in the last day", "In all"), sorted(rows))
        else:
            print("Nothing has come in yet.")
        for title, kind, state in _SECTIONS:
            if found := queries.run(
                connection, "newest_in_state", kind=kind, state=state, most=most
            ):
                lines = (
                    (i.id, i.name if kind != "mail" else f"{i.label}: {i.name}", i.reason)
                    for i in found
                )
                screen.table(title, ("Id", kind.capitalize(), "Why"), lines)
        if late := list(missed(project)):
            owed = (
                (m.feature.name, m.day, screen.local(m.deadline, zone)[:16], m.stuck or "Nothing")
                for m in late
            )
            screen.table("Past their deadline", ("Feature", "For", "Was due", "Came"), owed)
        if posts := queries.run(connection, "newest_posts", most=most):
            listed = ((p.item_id, screen.local(p.posted_at, zone), p.forum, p.title) for p in posts)
            screen.table("Latest posts", ("Id", "Dated", "Forum", "Headline"), listed)
        if mails := queries.run(connection, "latest_editions", most=2):
            fates = ((m.name, f"{m.readers:,}", m.state, m.detail) for m in mails[: 3 * most])
            screen.table("Latest digests", ("Edition", "Readers", "Mail", "Why"), fates)
    for lapse in health.lapses(project):
        print(f"\n{lapse.words}")


@app.command()
def trace(item: Annotated[str, typer.Argument(metavar="URL-OR-ID")]) -> None:
    """Show the whole history of a link, a mail or a file."""
    from nightdesk.project import Project
    from nightdesk.store import items

    project = Project.open()
    zone = project.settings.site.timezone
    with project.db.read() as connection:
        found = look_up(connection, item)
        print(printable(f"{found}\n{found.standing}"))
        if found.original:
            print(f"Original: {project.originals.path(found.original)}")
        for entry in items.history(connection, found.id):
            print(f"\n{screen.local(entry.at, zone)}  {entry.stage}: {entry.note}")
            print(f"{'':21}by {entry.actor}")
        if links := items.where(connection, items.table.c.parent_id == found.id):
            screen.table(
                "Its new links", ("Id", "State", "Link"), ((k.id, k.state, k.name) for k in links)
            )


@app.command()
def retry(
    wanted: Annotated[list[str] | None, typer.Argument(metavar="[URL-OR-ID]...")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="All that have failed.")] = False,
) -> None:
    """Send unfinished or rejected items through again. A link is fetched anew."""
    from nightdesk import decisions
    from nightdesk.files.corrections import vouching
    from nightdesk.project import Project
    from nightdesk.store import items

    project = Project.open()
    with project.db.write() as tx:
        found = [look_up(tx, name) for name in wanted or []]
        found += items.where(tx, items.table.c.state == State.FAILED) if failed else []
        if not found:
            raise BadInput("Nothing has failed." if failed else "Name an item, or give --failed.")
        for item in found:
            decisions.retry(tx, project.actor, item, **vouching(item))
    for item in found:
        print(printable(f"{item} is due again."))


@app.command()
def check() -> None:
    """Try the settings and each connection, and say how to mend what is wrong."""
    from nightdesk.checkup import findings
    from nightdesk.project import Project

    healthy = True
    for finding in findings(Project.open()):
        healthy &= finding.ok
        mark = typer.style("ok   ", fg="green") if finding.ok else typer.style("WRONG", fg="red")
        typer.echo(f"{mark}  {finding.subject}: {printable(finding.words)}")
    raise typer.Exit(not healthy)


def look_up(connection: "Connection", name: str) -> "Item":
    from nightdesk.store import items

    found = None
    if name.isdecimal():
        found = next(
            iter(items.where(connection, items.table.c.id == min(int(name), 2**31 - 1))), None
        )
    else:
        from nightdesk.net import urls
        from nightdesk.press import articles

        url = urls.unwrap(name if "://" in name else f"https://{name}")
        found = articles.item_at(connection, url) if urls.host_of(url) else None
    if found is None:  # a file's latest upload, by its name
        named = items.where(
            connection, items.table.c.kind == "file", items.table.c.label == Path(name).name
        )
        found = named[-1] if named else None
    if found is None:
        raise BadInput(f"No item is known as {name}.")
    return found
