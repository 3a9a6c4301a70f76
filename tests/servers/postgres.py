import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg2
from sqlalchemy import make_url

from nightdesk.launcher.local import free_port
from nightdesk.store.database import Database
from nightdesk.store.tables import metadata
from tests.servers.base import IN_MEMORY, IS_ROOT, eventually, program, running, server_folder

SHARED = "shared_store"  # the database that tests empty and use in turn


def kill_family(process):
    """kill -9 a process and all below it, whatever groups they have made for themselves."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Postgres:
    """Its superuser, postgres, needs no password. Every other role does."""

    def __init__(self, folder, options):
        folders = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
        self._tools = Path(program("initdb", "postgresql", folders)).resolve().parent
        self._folder, self._options, self._stack = folder, options, ExitStack()
        self._as = {"user": "postgres" if IS_ROOT else None, "cwd": folder}
        self.port, self.process = free_port(), None
        self.uri = f"postgres://postgres@127.0.0.1:{self.port}"
        if IS_ROOT:
            shutil.chown(folder, "postgres")
        initdb = [self._tools / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--locale=C.UTF-8"], check=True, capture_output=True, **self._as)
        (folder / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )

    def start(self):
        """Unless it is running."""
        serve = [self._tools / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        serve += ["-k", "", "-F", *self._options]

        def is_ready():
            # After a kill, it gives up at once for as long as an old process holds its memory.
            if not self.process or self.process.poll() is not None:
                server = running(serve, self._folder / "log", stop=signal.SIGINT, **self._as)
                self.process = self._stack.enter_context(server)
            return subprocess.run([self._tools / "pg_isready", "-qd", self.uri]).returncode == 0

        eventually(is_ready, what=(self._folder / "log").read_text)

    def stop(self, hard=False):
        if hard:
            kill_family(self.process)
        self._stack.close()

    def run_script(self, path, variables):
        psql = [self._tools / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", path, self.uri]
        subprocess.run(psql, env=os.environ | variables, check=True)

    def new_database(self, template="template1", name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with closing(psycopg2.connect(f"{self.uri}/postgres")) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.uri}/{name}"


def emptied(uri):
    """The store, with no row and with its ids starting again. Far quicker than a new database."""
    deletions = (f"DELETE FROM {table.name};" for table in reversed(metadata.sorted_tables))
    with closing(psycopg2.connect(uri)) as connection, connection:
        connection.cursor().execute(
            "".join(deletions) + "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'"
        )
    return uri


@contextmanager
def server(*options):
    with server_folder(IN_MEMORY) as folder:
        postgres = Postgres(folder, options)
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop()


@contextmanager
def start():
    """Yields a function that makes a database and returns its URI.

    Unless it is `blank`, the database has the store's tables, which are quicker to copy than make.
    """
    with server("--wal_level=minimal", "--max_wal_senders=0", "--autovacuum=off") as postgres:
        uri = postgres.new_database()
        url = make_url(uri).set(drivername="postgresql+psycopg2")
        Database(url, "a test").engine.dispose()
        yield lambda blank=False, name=None: postgres.new_database(
            "template1" if blank else url.database, name
        )
