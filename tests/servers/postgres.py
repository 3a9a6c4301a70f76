import secrets
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

from nightdesk.orchestration.local import free_port
from tests.servers.base import IS_ROOT, eventually, program, running, server_folder


@contextmanager
def start():
    """Yields a function that makes a database and returns its URI."""
    folders = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    tools = Path(program("initdb", "postgresql", folders)).resolve().parent
    with server_folder() as folder:
        port, options = free_port(), {"user": "postgres" if IS_ROOT else None, "cwd": folder}
        if IS_ROOT:
            shutil.chown(folder, "postgres")
        initdb = [tools / "initdb", "-D", "data", "-U", "nightdesk", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--locale=C.UTF-8"], check=True, capture_output=True, **options)
        serve = [
            tools / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
            "-F",
        ]
        server = f"postgres://nightdesk@127.0.0.1:{port}"

        def new_database():
            name = f"test_{secrets.token_hex(4)}"
            with closing(psycopg2.connect(f"{server}/postgres")) as connection:
                connection.autocommit = True
                connection.cursor().execute(f"CREATE DATABASE {name}")
            return f"{server}/{name}"

        with running(serve, folder / "log", stop=signal.SIGINT, **options):
            ready = [tools / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            eventually(lambda: subprocess.run(ready).returncode == 0)
            yield new_database
