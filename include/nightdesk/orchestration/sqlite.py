"""Makes Airflow's own SQLite database wait for its turn, for [database] sql_alchemy_connect_args.

Creating a backfill opens a savepoint, reads and then writes. A savepoint begins a deferred
transaction, and once that has read, SQLite cannot let it wait for another writer: its snapshot
would be stale. So it fails at once with "database is locked", however long the timeout. Writing
first takes the lock while waiting is still possible.
"""

import sqlite3
from typing import Any, Self

_IDLE_WRITE = "DELETE FROM alembic_version WHERE 0"


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        begins = sql.startswith("SAVEPOINT") and not self.connection.in_transaction
        super().execute(sql, parameters)
        return super().execute(_IDLE_WRITE) if begins else self


class _Connection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)


CONNECT_ARGS = {"timeout": 60, "factory": _Connection}
