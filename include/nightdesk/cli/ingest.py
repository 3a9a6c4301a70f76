"""Commands that bring things in."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk import progress
from nightdesk.cli.common import open_project
from nightdesk.cli.lists import report_import
from nightdesk.outcomes import BadInput, Fault, Stop
from nightdesk.text import counted, printable

if TYPE_CHECKING:
    from nightdesk.project import Project

app = typer.Typer()
importing = typer.Typer(help="Import from WordPress or phpBB.", no_args_is_help=True)
app.add_typer(importing, name="import")


@app.command()
def ingest(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Article addresses, and .eml, mbox, feed or address-list files."),
    ] = None,
    feed: Annotated[bool, typer.Option("--feed", help="The addresses are feeds.")] = False,
    trust: Annotated[
        bool, typer.Option("--trust", help="Treat the saved mails as genuine.")
    ] = False,
    spool: Annotated[
        Path | None, typer.Option(help="The spool folder. With it, piping needs no settings.")
    ] = None,
) -> None:
    """Take in links, feeds or saved mail; with no arguments, one mail on standard input."""
    if not sources or "-" in sources or spool:  # nightdesk.__main__ has taken any piped mail
        raise BadInput(
            "Name addresses or files, or else pipe a mail in, with no option but --spool."
        )

    failed = False
    with open_project() as project:
        for source in sources:
            try:
                print(printable(f"{source}: {_take(project, source, feed, trust)}"))
            except (BadInput, Fault, Stop, OSError) as error:
                failed, why = True, getattr(error, "strerror", None) or error
                print(printable(f"{source}: {why}"), file=sys.stderr)
    raise typer.Exit(failed)


def _take(project: "Project", source: str, feed: bool, trust: bool) -> str:
    from nightdesk.press.ingest import ingest_file, ingest_urls

    if "://" not in source:
        return ingest_file(project, Path(source), trust=trust)
    if not feed:
        return ingest_urls(project, [source], "the command line")

    from nightdesk.press import feeds, intake

    return intake.summary(feeds.take(project, feeds.download(project, source), "a feed"))


@importing.command("wordpress")
def import_wordpress() -> None:
    """Record the links that your site already carries, so that none is posted again."""
    from nightdesk.press import known_links
    from nightdesk.publish import registry

    targets = {target.name: target for target in registry.load(open_project())}
    if "wordpress" not in targets:
        raise BadInput("No site is set: name its connection as wordpress.connection.")
    tally = known_links.import_from(targets["wordpress"])
    print(f"Read {counted(tally['posts'], 'post')}; {counted(tally['links'], 'more link')} known.")


@importing.command("phpbb-digests")
def import_phpbb_digests(
    board: Annotated[str, typer.Argument(help="Its name in digest.boards.")],
) -> None:
    """Import the subscribers of the board's Digests extension. It can be run again."""
    from nightdesk.digest.subscribers import phpbb_digests

    with progress.elapsed("Importing subscribers"):
        found = phpbb_digests.take_over(open_project(), board)
    report_import(found, columns=())
