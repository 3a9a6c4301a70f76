"""Who an edition is for, sends to named readers, used links, and search without accents."""

import json

import sqlalchemy as sa
from alembic import op

from nightdesk.text import fold

revision = "0015"
down_revision = "0014"

# Whoever had joined by the edition's end, or has been considered for it since.
SENDING_BEGAN = """
UPDATE editions SET sending_began_at = coalesce(
    (SELECT max(joined_at) FROM readers
     WHERE joined_at > editions.cutoff
       AND id IN (SELECT reader_id FROM ledger WHERE edition_id = editions.id)),
    cutoff)
WHERE (chained OR id IN (SELECT edition_id FROM ledger))
  AND name NOT IN (SELECT digest_runs.edition FROM digest_runs JOIN unfinished_sends USING (run))
"""
# PostgreSQL cannot call `fold` in text.py, and so is given what that makes of each character.
FOLD = """
CREATE FUNCTION fold(words text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    folded jsonb;
    letter text;
BEGIN
    IF octet_length(words) > length(words) THEN
        folded := $json${}$json$::jsonb;  -- without the cast, it would be parsed in every call
        FOR letter IN
            SELECT DISTINCT unnest(string_to_array(regexp_replace(words, '[ -~]+', '', 'g'), NULL))
        LOOP
            IF folded ? letter THEN
                words := replace(words, letter, folded ->> letter);
            END IF;
        END LOOP;
    END IF;
    RETURN lower(words COLLATE "C");
END $$
"""
# For each table: its key, its body, and what is indexed. A tsvector must stay below a megabyte.
SEARCHED = {
    "articles": (
        "item_id",
        "text",
        "setweight(to_tsvector('english', fold(NEW.title)), 'A')"
        " || to_tsvector('english', fold(NEW.text))",
    ),
    "posts": (
        "id",
        "html",
        "to_tsvector('english', fold(NEW.title))"
        " || to_tsvector('english', fold(left(NEW.html, 200000)))",
    ),
}
AT_A_TIME = 2000  # rows, so that no statement nears the time limit


def upgrade() -> None:
    op.add_column("editions", sa.Column("sending_began_at", sa.DateTime()))
    op.execute(SENDING_BEGAN)
    op.add_column("unfinished_sends", sa.Column("only_readers", sa.JSON(none_as_null=True)))
    op.add_column("mailed_links", sa.Column("used_by", sa.Text()))
    op.add_column(
        "mailed_links", sa.Column("goes_to", sa.Text(), nullable=False, server_default="")
    )
    if op.get_bind().dialect.name == "sqlite":
        _index_on_sqlite("articles", "item_id", "text", "{row}.text")
        _index_on_sqlite("posts", "id", "html", _post_less_tags())
        return
    folded = {each: fold(each) for each in map(chr, range(0x80, 0x1F000)) if fold(each) != each}
    op.get_bind().exec_driver_sql(FOLD.format(json.dumps(folded)))
    for table, about in SEARCHED.items():
        _index_on_postgresql(table, *about)


def _post_less_tags() -> str:
    """SQLite has no regular expressions, so the post is split at each <."""
    text = "group_concat(substr(value, instr(value, '>') + 1), ' ')"
    for escaped in ("&#x27;", "&quot;", "&lt;", "&gt;", "&#91;", "&#93;", "&nbsp;", "&amp;"):
        text = f"replace({text}, '{escaped}', ' ')"
    pieces = """json_each('[' || replace(json_quote({row}.html), '<', '","') || ']')"""
    return f"(SELECT {text} FROM {pieces})"


def _index_on_sqlite(table: str, key: str, body: str, words: str) -> None:
    """Its tokenizer takes accents off Latin letters alone, and leaves such letters as ø."""
    search, values = f"{table}_search", f"{{row}}.{key}, fold({{row}}.title), fold({words})"
    insert = f"INSERT INTO {search} (rowid, title, text)"
    add = f"{insert} VALUES ({values.format(row='new')});"
    drop = (
        f"INSERT INTO {search} ({search}, rowid, title, text)"
        f" VALUES ('delete', {values.format(row='old')});"
    )
    for name, event, steps in (
        ("add", "INSERT", add),
        ("drop", "DELETE", drop),
        ("edit", f"UPDATE OF title, {body}", f"{drop} {add}"),
    ):
        op.execute(f"DROP TRIGGER {search}_{name}")
        op.execute(f"CREATE TRIGGER {search}_{name} AFTER {event} ON {table} BEGIN {steps} END")
    op.execute(f"INSERT INTO {search} ({search}) VALUES ('delete-all')")
    op.execute(f"{insert} SELECT {values.format(row=table)} FROM {table}")


def _index_on_postgresql(table: str, key: str, body: str, vector: str) -> None:
    """By a trigger, since a new generated column would index every row again in one statement."""
    search = f"{table}_search"
    op.execute(f"ALTER TABLE {table} ALTER COLUMN {search} DROP EXPRESSION")
    op.execute(
        f"CREATE FUNCTION {search}() RETURNS trigger LANGUAGE plpgsql"
        f" SET search_path FROM CURRENT AS $$ BEGIN NEW.{search} = {vector}; RETURN NEW; END $$"
    )
    op.execute(
        f"CREATE TRIGGER {search} BEFORE INSERT OR UPDATE OF title, {body} ON {table}"
        f" FOR EACH ROW EXECUTE FUNCTION {search}()"
    )
    ids = op.get_bind().scalars(sa.text(f"SELECT {key} FROM {table} ORDER BY {key}")).all()
    for start in range(0, len(ids), AT_A_TIME):
        some = ids[start : start + AT_A_TIME]
        op.execute(
            f"UPDATE {table} SET title = title WHERE {key} BETWEEN {some[0]} AND {some[-1]}"
            f" AND octet_length(title || {body}) > length(title || {body})"
        )
