"""The named queries in include/sql/. Each starts at a line `-- name: ...`."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, text

from nightdesk.paths import BUNDLED
from nightdesk.store.tables import Moment


def parse(sql: str) -> dict[str, str]:
    _, *parts = re.split(r"^-- name: (\S+)\s*$", sql, flags=re.MULTILINE)
    bodies = (re.sub(r"(?m)^\s*--.*", "", body).strip().rstrip(";") for body in parts[1::2])
    return dict(zip(parts[::2], bodies, strict=True))


@cache
def _ours() -> dict[str, str]:
    files = (BUNDLED / "include" / "sql").glob("*.sql")
    return parse("\n".join(path.read_text("utf-8") for path in files))


def source(connection: Connection, name: str, among: dict[str, str] | None = None) -> str:
    among = among or _ours()
    return among.get(f"{name}.{connection.dialect.name}") or among[name]


def run(
    connection: Connection, name: str, among: dict[str, str] | None = None, /, **values: Any
) -> Sequence[Row[Any]]:
    """Run `name`, or `name.sqlite` and the like where the databases need different SQL.

    Parameters and columns whose names end in _at are times. A list is for `IN :name`.
    """
    sql = source(connection, name, among)
    times = set(re.findall(r"\w+_at\b", sql))
    used = {key: value for key, value in values.items() if re.search(rf":{key}\b", sql)}
    bound = (
        bindparam(key, value, Moment if key in times else None, expanding=isinstance(value, list))
        for key, value in used.items()
    )
    query = text(sql).bindparams(*bound).columns(**dict.fromkeys(times, Moment))
    return connection.execute(query).all()
