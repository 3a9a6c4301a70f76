"""Commands that bring things in."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nightdesk.outcomes import BadInput, Fault, Stop
from nightdesk.text import counted, printable

app = typer.Typer()
importing = typer.Typer(help="Take over what another system knows.", no_args_is_help=True)
app.add_typer(importing, name="import")


@app.command()
def ingest(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Article addresses, and .eml, mbox, feed or address-list files."),
    ] = None,
    feed: Annotated[bool, typer.Option("--feed", help="The addresses are feeds.")] = False,
    trust: Annotated[
        bool, typer.Option("--trust", help="Vouch that the saved mails are not forged.")
    ] = False,
    spool: Annotated[
        Path | None, typer.Option(help="The spool folder. With it, a pipe reads no settings.")
    ] = None,
) -> None:
    """Take in links, feeds or saved mail; with no arguments, one mail on standard input."""
    if not sources or "-" in sources or spool:  # nightdesk.__main__ has taken any piped mail
        raise BadInput(
            "Name addresses or files, or else pipe a mail in, with no option but --spool."
        )

    from nightdesk.press import feeds, intake
    from nightdesk.press.ingest import ingest_file, ingest_urls
    from nightdesk.project import Project

    project, failed = Project.open(), False
    for source in sources:
        try:
            if "://" not in source:
                result = ingest_file(project, Path(source), trust=trust)
            elif feed:
                result = intake.summary(
                    feeds.take(project, feeds.download(project, source), "a feed")
                )
            else:
                result = ingest_urls(project, [source], "the command line")
            print(printable(f"{source}: {result}"))
        except (BadInput, Fault, Stop, OSError) as error:
            failed = True
            print(
                printable(f"{source}: {getattr(error, 'strerror', None) or error}"), file=sys.stderr
            )
    raise typer.Exit(failed)


@importing.command("wordpress")
def import_wordpress() -> None:
    """Record the links that your site already carries, so that none is posted again."""
    from nightdesk.press.carried import import_links
    from nightdesk.project import Project
    from nightdesk.publish.delivery import Courier

    project = Project.open()
    courier = Courier.if_configured(project)
    if courier is None:
        raise BadInput("No site is set: name its connection as wordpress.connection.")
    tally = import_links(project, courier.site)
    print(f"Read {counted(tally['posts'], 'post')}; {counted(tally['links'], 'more link')} known.")
