import getpass
import signal
import subprocess
from contextlib import contextmanager

from tests.servers.base import eventually, program, running


def execute(folder, statements):
    client = ["mariadb", "--no-defaults", "--default-character-set=utf8mb4", "-uroot"]
    done = subprocess.run([*client, "-S", folder / "db.sock"], input=statements.encode())
    return done.returncode == 0


@contextmanager
def start(folder, name):
    """With one empty database, at the socket db.sock in the folder."""
    mariadbd = program("mariadbd", "mariadb-server")
    options = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/db"]
    options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
    options += [f"--tmpdir={folder}"]  # as it starts, it deletes all temporary tables there
    fresh = ["--skip-test-db", "--auth-root-authentication-method=normal"]
    subprocess.run(["mariadb-install-db", *options, *fresh], check=True, capture_output=True)
    private = [f"--socket={folder}/db.sock", "--skip-networking"]
    with running([mariadbd, *options, *private], folder / "db.log", signal.SIGKILL):
        eventually((folder / "db.sock").exists)
        eventually(lambda: execute(folder, f"CREATE DATABASE {name} CHARACTER SET utf8mb4"))
        yield
