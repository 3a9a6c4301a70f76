"""Commands for the registers and the blocked domains."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk import screen
from nightdesk.outcomes import BadInput
from nightdesk.text import counted, printable

if TYPE_CHECKING:
    from nightdesk.sheets import Register

app = typer.Typer()
features = typer.Typer(help="The register that files are matched by.", no_args_is_help=True)
entities = typer.Typer(help="The register that clippings are filed by.", no_args_is_help=True)
domains = typer.Typer(help="Sites whose links are dropped.", no_args_is_help=True)
app.add_typer(entities, name="entities")
app.add_typer(features, name="features")
app.add_typer(domains, name="domains")


@entities.command("import")
def import_entities(file: Annotated[Path, typer.Argument(help="A CSV or XLSX file.")]) -> None:
    """Add the file's entities, and update those that are there. None is removed."""
    from nightdesk.press import register
    from nightdesk.project import Project

    db = Project.open().db
    with db.read() as connection:
        known = {entity.id: entity for entity in register.load(connection)}
    found = register.read_file(file, list(known.values()))
    changed = [entity for entity in found.entries if known.get(entity.id) != entity]
    with db.write() as tx:
        register.save(tx, changed)
    report_import(
        found, len(changed), sum(entity.id not in known for entity in changed), register.HEADINGS
    )


@features.command("import")
def import_features(file: Annotated[Path, typer.Argument(help="A CSV or XLSX file.")]) -> None:
    """Add the file's features, and update those that are there. None is removed."""
    from nightdesk.files import features
    from nightdesk.project import Project

    db = Project.open().db
    with db.read() as connection:
        known = features.load(connection)
    found = features.read_file(file, known)
    changed = [feature for feature in found.entries if known.get(feature.code) != feature]
    with db.write() as tx:
        features.save(tx, changed)
    report_import(
        found, len(changed), sum(each.code not in known for each in changed), features.HEADINGS
    )


def report_import(found: "Register[Any]", changed: int, new: int, columns: Iterable[str]) -> None:
    print(f"{new:,} new, {changed - new:,} changed, {len(found.entries) - changed:,} as before.")
    if found.ignored:
        print(
            f"Columns not used: {', '.join(found.ignored)}. Those known are: {', '.join(columns)}."
        )
    if found.problems:
        heading = f"{counted(len(found.problems), 'row')} left out:"
        sys.exit(printable("\n".join([heading, *found.problems])))


@features.command("list")
def list_features() -> None:
    """Show the features, as they were understood."""
    from nightdesk.files import features, patterns
    from nightdesk.project import Project

    with Project.open().db.read() as connection:
        rows = [
            (
                f.code,
                f.name,
                f.pattern or patterns.DEFAULT,
                f.forum,
                " ".join(features.WEEK[day][:3].title() for day in f.days),
                "" if f.lead is None else f"{f.lead:g} hours",
                "{:.4g}x{:.4g} {}".format(*f.size) if f.size else "",
                f.dpi,
                " ".join(map(str, f.widths)),
                " ".join(f.formats),
            )
            for f in features.load(connection).values()
        ]
    screen.table("", [heading.capitalize() for heading in features.HEADINGS], rows)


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
