"""Commands for those who write parsers."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk import paths, terminal
from nightdesk.outcomes import BadInput
from nightdesk.text import counted, one_line, printable

if TYPE_CHECKING:
    from nightdesk.parsing import Page

app = typer.Typer()
parser = typer.Typer(help="Write, list and test parsers.", no_args_is_help=True)
app.add_typer(parser, name="parser")


@parser.command()
def new(
    domain: str,
    source: Annotated[
        str,
        typer.Option("--from", metavar="ITEM-OR-FILE", help="A link's id or address, or a file."),
    ],
) -> None:
    """Start a parser for a site, with one of its pages as a test."""
    from nightdesk.net.urls import as_domain, host_of, is_under
    from nightdesk.parsing import selectors
    from nightdesk.parsing.registry import Parsers
    from nightdesk.parsing.sites import read_field
    from nightdesk.workshop import scaffold

    home, site = paths.require_home(), as_domain(domain)
    if "." not in site:
        raise BadInput(f'"{domain}" is not a domain such as example.com.')
    page = _page(source, site)
    if not is_under(host_of(page.url), site):
        raise BadInput(f"That page is at {host_of(page.url)}, which is not under {site}.")
    module, fixture = scaffold.create(home, site, page)
    print(f"Parser:  {module}\nTest:    {fixture.saved}\n\nWhat the parsers read now:")
    _show(fixture.record(Parsers(home), page.url))
    suggested = (
        (field, selector, one_line(read_field(page.soup, field, selector), 70))
        for field in ("title", "date", "text")
        for selector in selectors.suggest(page, field)
    )
    terminal.table("Selectors, likeliest first", ("Field", "Selector", "Begins"), suggested)
    print(f"\nEdit the parser, then: nightdesk parser test {fixture.parser} --record")


@parser.command("test")
def run_tests(
    name: Annotated[str, typer.Argument(help="A parser. Default: all.")] = "*",
    record: Annotated[
        bool, typer.Option("--record", help="Show what is read, and expect that from now on.")
    ] = False,
) -> None:
    """Run parsers on their saved pages and mails."""
    from nightdesk.parsing.registry import Parsers
    from nightdesk.workshop import fixtures

    home = paths.require_home()
    parsers, found = Parsers(home), fixtures.find(home, name)
    if not found or (record and name == "*"):
        known = ", ".join(sorted({fixture.parser for fixture in fixtures.find(home)}))
        raise BadInput(f"Name a parser that has tests: {known or 'none has yet'}.")
    failed = 0
    for fixture in found:
        if record:
            _show(fixture.record(parsers))
        faults = fixture.faults(parsers)
        failed += bool(faults)
        print(printable("\n  ".join([f"{'FAILED' if faults else 'ok'}  {fixture}", *faults])))
    if failed:
        sys.exit(f"{counted(failed, 'test')} failed.")


@parser.command("list")
def list_parsers() -> None:
    """Show which parser handles what, in the order in which they are asked."""
    from nightdesk.parsing import SiteParser
    from nightdesk.parsing.registry import Parsers
    from nightdesk.parsing.sites import FIELDS

    parsers, rows = Parsers(paths.nearest_home()), []
    for name, loaded in parsers.loaded.items():
        if isinstance(loaded, SiteParser):
            fields = ", ".join(field for field in FIELDS if getattr(loaded, field)) or "nothing yet"
            order, handles = ("site", False), f"{', '.join(loaded.domains)}: {fields}"
        else:
            order = type(loaded).__name__.removesuffix("Parser").lower(), loaded.fallback
            handles = parsers.summaries[name]
        rows.append((order, (order[0], name, handles, parsers.origins[name])))
    rows.sort(key=lambda row: row[0])
    terminal.table("", ("Kind", "Parser", "Handles", "From"), (cells for _, cells in rows))
    raise typer.Exit(bool(parsers.broken))  # each was named as it failed to load


def _page(source: str, site: str) -> "Page":
    from nightdesk.parsing import Page
    from nightdesk.press.inspection import read_saved

    if Path(source).is_file() or not (source.isdecimal() or "://" in source):
        return Page(f"https://{site}/saved-page", read_saved(Path(source)))

    from nightdesk.cli.common import open_project
    from nightdesk.cli.operate import look_up
    from nightdesk.press.parse import stored_page

    project = open_project()
    item = project.db.query(look_up, source)
    if item.kind != "link" or not item.original:
        raise BadInput(f"{item} has no stored page. {item.status_line}")
    return stored_page(project, item)


def _show(found: dict[str, Any]) -> None:
    for name in found:
        if name not in ("url", "kind", "canonical", "paywalled", "listing", "parsers", "doubt"):
            words = one_line(str(found[name]), limit=10**6) or "(none)"
            shown = words if len(words) < 330 else f"{words[:200]} […] {words[-100:]}"
            print(f"  {name + ':':8}{shown}")
