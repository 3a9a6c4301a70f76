"""Commands that try the parsers and the matcher, with no Airflow, store or network."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nightdesk import paths
from nightdesk.outcomes import BadInput, explain
from nightdesk.text import printable

app = typer.Typer()

MAX_LINE_BYTES = 30_000_000


@app.command()
def inspect(
    files: Annotated[list[str], typer.Argument(help="- reads lines of PATH or PATH<TAB>URL.")],
    kind: Annotated[
        Literal["alert", "article", "bounce"] | None,
        typer.Option("--as", help="Guessed if left out."),
    ] = None,
    url: Annotated[str, typer.Option(help="Where the page came from, for site parsers.")] = "",
    out: Annotated[Path | None, typer.Option(help="Write renditions into this folder.")] = None,
) -> None:
    """Show what the parsers make of saved mails, feeds, pages and syndicated files."""
    from nightdesk.parsing.registry import Parsers
    from nightdesk.workshop import inspection

    parsers, failed = Parsers(paths.nearest_home()), False
    for path, address in _inputs(files, url):
        try:
            answer = inspection.inspect(Path(path), parsers, kind, address, out)
        except Exception as error:  # one bad file must not stop the rest
            answer = {"error": explain(error)}
        failed |= "error" in answer
        _show(answer)
    raise typer.Exit(failed)


@app.command()
def match(
    entities: Annotated[Path, typer.Option(help="The register, as CSV or XLSX.")],
    topic: Annotated[str, typer.Option(help="A topic profile: a file, or uk-bids.")] = "",
) -> None:
    """Answer each {"url", "title", "text"} line of standard input with a verdict."""
    from nightdesk.press import register
    from nightdesk.press.matching import Matcher, load_topic

    found, problems, _, notes, *_ = register.read_file(entities, [])
    for problem in (*notes, *problems):
        print(printable(f"{entities}: {problem}"), file=sys.stderr)
    matcher, failed = Matcher(found, load_topic(topic)), False
    for number, line in enumerate(_lines(), start=1):
        if line.strip():
            try:
                _show(asdict(matcher.match(*_story(line))))
            except BadInput as error:
                failed = True
                _show({"error": f"Line {number}: {error}"})
    raise typer.Exit(failed)


def _lines() -> Iterator[bytes]:
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            raise BadInput(f"A line of standard input is over {MAX_LINE_BYTES // 10**6} MB.")
        yield line


def _story(line: bytes) -> list[str]:
    try:
        story = json.loads(line)
        fields = [story.get(name) or "" for name in ("url", "title", "text")]
    except (ValueError, AttributeError, RecursionError):
        raise BadInput("it is not a JSON object.") from None
    if not all(isinstance(field, str) for field in fields) or not any(fields[1:]):
        raise BadInput('it needs a "title" or a "text", as strings.')
    return fields


def _inputs(files: list[str], url: str) -> Iterator[tuple[str, str]]:
    for file in files:
        if file != "-":
            yield file, url
            continue
        for line in filter(str.strip, map(os.fsdecode, _lines())):
            path, _, address = line.rstrip("\r\n").partition("\t")
            yield path, address or url


def _show(answer: dict[str, Any]) -> None:
    if sys.stdout.isatty():
        print(printable(json.dumps(answer, indent=2, ensure_ascii=False)))
    else:
        print(json.dumps(answer), flush=True)
