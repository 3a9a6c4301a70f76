import sqlite3
import threading
from contextlib import closing, nullcontext

import pytest

from nightdesk.orchestration.sqlite import CONNECT_ARGS


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({"timeout": 60}, pytest.raises(sqlite3.OperationalError, match="locked")),
        (CONNECT_ARGS, nullcontext()),
    ],
)
def test_a_savepoint_that_reads_and_then_writes_waits_for_another_writer(
    tmp_path, options, outcome
):
    """The statements are those of Airflow's backfill."""
    other = sqlite3.connect(tmp_path / "db", check_same_thread=False)
    other.executescript("PRAGMA journal_mode=WAL; CREATE TABLE alembic_version (version_num)")
    other.execute("INSERT INTO alembic_version VALUES (1)")
    (committing := threading.Timer(0.2, other.commit)).start()
    with closing(sqlite3.connect(tmp_path / "db", **options)) as ours, outcome:
        cursor = ours.cursor()
        cursor.execute("SAVEPOINT sa_savepoint_1")
        cursor.execute("SELECT * FROM alembic_version").fetchall()
        cursor.execute("INSERT INTO alembic_version VALUES (2)")
    committing.join()
    other.close()
