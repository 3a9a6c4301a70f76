"""A full-text index of articles, in each database's own engine. include/sql/search.sql uses it."""

from alembic import op

revision = "0002"
down_revision = "0001"

_ADD = "INSERT INTO articles_search (rowid, title, text) VALUES (new.item_id, new.title, new.text);"
_DROP = (
    "INSERT INTO articles_search (articles_search, rowid, title, text)"
    " VALUES ('delete', old.item_id, old.title, old.text);"
)
STATEMENTS = {
    "sqlite": [
        "CREATE VIRTUAL TABLE articles_search USING fts5(title, text, content=articles,"
        " content_rowid=item_id, tokenize='porter unicode61 remove_diacritics 2')",
        f"CREATE TRIGGER articles_search_add AFTER INSERT ON articles BEGIN {_ADD} END",
        f"CREATE TRIGGER articles_search_drop AFTER DELETE ON articles BEGIN {_DROP} END",
        f"CREATE TRIGGER articles_search_edit AFTER UPDATE ON articles BEGIN {_DROP} {_ADD} END",
        "INSERT INTO articles_search (articles_search) VALUES ('rebuild')",
    ],
    "postgresql": [
        "ALTER TABLE articles ADD COLUMN articles_search tsvector GENERATED ALWAYS AS"
        " (setweight(to_tsvector('english', title), 'A') || to_tsvector('english', text)) STORED",
        "CREATE INDEX articles_search ON articles USING gin (articles_search)",
    ],
}


def upgrade() -> None:
    for statement in STATEMENTS[op.get_bind().dialect.name]:
        op.execute(statement)
