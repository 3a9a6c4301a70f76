"""Commands for those who write parsers."""

import typer

app = typer.Typer()
