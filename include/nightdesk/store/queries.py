"""The named queries in include/sql/. Each starts at a line `-- name: ...`."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, text

from nightdesk.paths import BUNDLED
from nightdesk.store.tables import Moment


@cache
def _queries() -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (BUNDLED / "include" / "sql").glob("*.sql"):
        _, *parts = re.split(r"^-- name: (\S+)$", path.read_text("utf-8"), flags=re.MULTILINE)
        found.update(zip(parts[::2], parts[1::2], strict=True))
    return found


def run(connection: Connection, name: str, **values: Any) -> Sequence[Row[Any]]:
    """Run `name`, or `name.sqlite` and the like where the databases need different SQL.

    Parameters and columns whose names end in _at are times.
    """
    sql = _queries().get(f"{name}.{connection.dialect.name}") or _queries()[name]
    times = set(re.findall(r"\w+_at\b", sql))
    query = text(sql).bindparams(*(bindparam(key, type_=Moment) for key in times & set(values)))
    return connection.execute(query.columns(**dict.fromkeys(times, Moment)), values).all()
