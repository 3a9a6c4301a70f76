"""Commands for the register and the blocked domains."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nightdesk import screen
from nightdesk.outcomes import BadInput
from nightdesk.text import counted, printable

app = typer.Typer()
entities = typer.Typer(help="The register that clippings are filed by.", no_args_is_help=True)
domains = typer.Typer(help="Sites whose links are dropped.", no_args_is_help=True)
app.add_typer(entities, name="entities")
app.add_typer(domains, name="domains")


@entities.command("import")
def import_entities(file: Annotated[Path, typer.Argument(help="A CSV or XLSX file.")]) -> None:
    """Add the file's entities, and update those that are there. None is removed."""
    from nightdesk.press import register
    from nightdesk.project import Project

    db = Project.open().db
    with db.read() as connection:
        known = {entity.id: entity for entity in register.load(connection)}
    found, problems = register.read_file(file, list(known.values()))
    changed = [entity for entity in found if known.get(entity.id) != entity]
    with db.write() as tx:
        register.save(tx, changed)
    new = sum(entity.id not in known for entity in changed)
    print(
        f"{counted(len(found), 'entity', 'entities')}: {new:,} new, "
        f"{len(changed) - new:,} changed, {len(found) - len(changed):,} as before."
    )
    if problems:
        sys.exit(printable("\n".join([f"{counted(len(problems), 'row')} left out:", *problems])))


@entities.command("list")
def list_entities() -> None:
    """Show the register."""
    from nightdesk.press import register
    from nightdesk.project import Project

    with Project.open().db.read() as connection:
        rows = [
            (e.id, e.name, " | ".join(e.aliases), " | ".join(e.places), e.website, e.forum, e.term)
            for e in register.load(connection)
        ]
    screen.table("", [heading.capitalize() for heading in register.HEADINGS], rows)


@domains.command()
def block(
    names: Annotated[list[str], typer.Argument(help="Domains or suffixes: example.com, com.au")],
    reason: Annotated[str, typer.Option(help="Shown with each link that is dropped.")] = "",
) -> None:
    """Drop links to these domains and to all under them."""
    from nightdesk.project import Project
    from nightdesk.store import domains

    suffixes = [_suffix(name) for name in names]
    with Project.open().db.write() as tx:
        for suffix in suffixes:
            domains.block(tx, suffix, reason)
    print(f"Blocked {', '.join(suffixes)}.")


@domains.command()
def unblock(name: str) -> None:
    """Remove a rule. `nightdesk retry` brings back a link that it dropped."""
    from nightdesk.project import Project
    from nightdesk.store import domains

    with Project.open().db.write() as tx:
        if not domains.unblock(tx, _suffix(name)):
            raise BadInput(f"There is no rule for {name}. See: nightdesk domains list")
    print(f"Unblocked {_suffix(name)}.")


@domains.command("list")
def list_domains() -> None:
    """Show the rules."""
    from nightdesk.project import Project
    from nightdesk.store.domains import Blocklist

    with Project.open().db.read() as connection:
        screen.table("", ("Blocked", "Why"), Blocklist(connection).rules.items())


def _suffix(name: str) -> str:
    from nightdesk.net.urls import as_domain

    if suffix := as_domain(name):
        return suffix
    raise BadInput(f'"{name}" is not a domain.')
