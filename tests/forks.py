"""New processes that start quickly, because the libraries are imported already."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

from nightdesk.net.urls import registered_domain

# They are not forks of the test process, which has threads, patches and memory of its own.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        *("nightdesk.cli", "nightdesk.press.job", "nightdesk.files.job", "tests.files.conftest"),
        *("nightdesk.cli.checkup", "nightdesk.upkeep.restoring", "rich.console", "rich.table"),
        *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "psycopg2"),
        *("alembic.command", "htmldate", "openpyxl", "pandas", "trafilatura", __name__),
    ]
)
registered_domain("example.org")  # reads the list of public suffixes


def run_command(command, input, capture_output, env, cwd="."):
    """Like subprocess.run, for `nightdesk` alone."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(input)
        child = CONTEXT.Process(target=_main, args=(command, streams, env, cwd))
        child.start()
        child.join()
        return CompletedProcess(command, child.exitcode, *map(Path.read_bytes, streams[1:]))


def _main(command, streams, env, cwd):
    from nightdesk.__main__ import main

    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv, sys.stdin = command, os.fdopen(0)
    main()
