"""A whole project in one tar file. Its database is always SQLite, whichever the project uses."""

import io
import json
import os
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from nightdesk import durable, tomlfile
from nightdesk.clock import now
from nightdesk.inbox import spool
from nightdesk.outcomes import BadInput
from nightdesk.paths import SETTINGS_FILE
from nightdesk.project import Project
from nightdesk.publish.delivery import Courier
from nightdesk.store import copying, items, marks, tables
from nightdesk.store.database import Database
from nightdesk.upkeep import hindsight

FORMAT = 1
OWN = ("parsers", "sql", "templates")
ABOUT, DATABASE, LAST = "nightdesk.json", "nightdesk.db", "complete"
_UNFINISHED = "restored, but for WordPress"


def make(project: Project, path: Path) -> None:
    """It may run beside everything else. The file appears only once it is whole."""
    if path.exists():
        raise BadInput(f"{path} is there already.")
    if not path.parent.is_dir():
        raise BadInput(f"There is no folder {path.parent}.")
    folders = _folders(project)
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in folders.values()):
        raise BadInput(f"{path} is in a folder that is backed up or published. Put it elsewhere.")
    with _writing(path) as (archive, scratch):
        _add_text(archive, ABOUT, json.dumps({"format": FORMAT, "made": now().isoformat()}))
        # Mail goes from the spool to the store, and a file is stored before its row is written.
        # In this order, whatever moves meanwhile is caught on one side or the other.
        _add_files(archive, "spool", folders.pop("spool"), spool.waiting(project.spool))
        with _database(scratch) as snapshot:
            copying.copy(project.db, snapshot)
        archive.add(scratch / DATABASE, f"database/{DATABASE}")
        for name, folder in folders.items():
            _add_files(archive, name, folder, sorted(folder.rglob("*")))
        if (settings := project.home / SETTINGS_FILE).exists():
            archive.add(settings, SETTINGS_FILE)
        topic = Path(project.settings.press.topic)
        if (project.home / topic).is_file() and not topic.is_absolute() and ".." not in topic.parts:
            archive.add(project.home / topic, f"project/{topic}")
        _add_text(archive, LAST, "")


def restore(home: Path, path: Path) -> datetime:
    """Into a project whose store is empty. Returns when the backup was made."""
    try:
        with tarfile.open(path) as archive:
            made = _check(archive, path)
            with Project.open(home) as project, project.db.read() as connection:
                if marks.get(connection, _UNFINISHED) == made.isoformat():
                    return made
                copying.require_empty(connection)
            _restore_settings(archive, home)
            with Project.open(home) as project:
                _restore_store(archive, project, made)
    except (tarfile.TarError, EOFError):
        raise BadInput(f"{path} is not a whole Nightdesk backup.") from None
    except OSError as error:
        raise BadInput(f"Cannot restore {path}: {error}.") from None
    return made


def catch_up(project: Project) -> int | None:
    """The last step of a restore. Returns how many more links WordPress has, if there is one."""
    courier = Courier.if_configured(project)
    links = hindsight.learn_from(project, courier.site) if courier else None
    with project.db.write() as tx:
        marks.forget(tx, _UNFINISHED)
    return links


def _restore_settings(archive: tarfile.TarFile, home: Path) -> None:
    """Settings that are there stay, as they may name this machine's folders."""
    settings = home / SETTINGS_FILE
    if SETTINGS_FILE in archive.getnames() and (data := archive.extractfile(SETTINGS_FILE)):
        has_own = settings.exists() and any(tomlfile.read(settings).values())
        durable.write(home / f"{SETTINGS_FILE}.restored" if has_own else settings, data, 0o644)


def _restore_store(archive: tarfile.TarFile, project: Project, made: datetime) -> None:
    with TemporaryDirectory(dir=project.private) as scratch:
        folders = _folders(project) | {"project": project.home, "database": Path(scratch)}
        for member in archive:
            _unpack(archive, member, folders)
        # Last, so that a restore which is cut short can simply be run again.
        with _database(Path(scratch)) as snapshot:
            _forget_runs(snapshot)
            hindsight.close_digests(snapshot, project.settings.site.timezone)
            if project.settings.wordpress.connection:
                with snapshot.write() as tx:
                    marks.keep(tx, _UNFINISHED, made.isoformat())
            copying.copy(snapshot, project.db)


def _folders(project: Project) -> dict[str, Path]:
    """By their names in the archive. Extracts are rendered again when they are needed."""
    public = project.settings.storage.public
    return {
        "spool": project.spool,
        **{name: project.private / name for name in ("originals", "renditions", "outbox")},
        **({} if "://" in public else {"public": project.home / public}),
        **{f"include-{name}": project.home / "include" / name for name in OWN},
    }


@contextmanager
def _writing(path: Path) -> Iterator[tuple[tarfile.TarFile, Path]]:
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
            with (partial := Path(scratch, "partial")).open("wb") as file:
                os.fchmod(file.fileno(), 0o600)
                with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
                    yield archive, Path(scratch)
                file.flush()
                os.fsync(file.fileno())
            durable.move(partial, path)
    except OSError as error:
        raise BadInput(f"Cannot make {path}: {error}.") from None


@contextmanager
def _database(folder: Path) -> Iterator[Database]:
    db = Database(URL.create("sqlite", database=str(folder / DATABASE)), "backup")
    try:
        yield db
    finally:
        db.engine.dispose()  # which folds its write-ahead log into the one file


def _add_text(archive: tarfile.TarFile, name: str, text: str) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(text.encode())
    archive.addfile(member, io.BytesIO(text.encode()))


def _add_files(archive: tarfile.TarFile, name: str, folder: Path, paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_file() and not path.name.startswith(".") and path.suffix != ".pyc":
            # Opened first: it may be replaced or removed at any moment.
            with suppress(FileNotFoundError), path.open("rb") as file:
                member = archive.gettarinfo(
                    arcname=f"{name}/{path.relative_to(folder)}", fileobj=file
                )
                archive.addfile(member, file)


def _check(archive: tarfile.TarFile, path: Path) -> datetime:
    names = archive.getnames()
    if names[:1] != [ABOUT] or names[-1] != LAST or not (file := archive.extractfile(ABOUT)):
        raise BadInput(f"{path} is not a whole Nightdesk backup.")
    about = json.load(file)
    if about["format"] > FORMAT:
        raise BadInput(f"A newer Nightdesk made {path}. Upgrade.")
    return datetime.fromisoformat(about["made"])


def _unpack(archive: tarfile.TarFile, member: tarfile.TarInfo, folders: dict[str, Path]) -> None:
    """A file that is there is left alone."""
    top, *rest = PurePosixPath(member.name).parts
    if not rest or not member.isfile():
        return
    if top not in folders or ".." in rest:
        raise BadInput(f"This project has no local folder for the backup's {member.name}.")
    path = folders[top].joinpath(*rest)
    if not path.exists() and (data := archive.extractfile(member)):
        is_private = top in ("originals", "renditions", "outbox")
        durable.make_folder(path.parent, 0o700 if is_private or top == "spool" else 0o755)
        durable.write(path, data, 0o600 if is_private else member.mode & 0o644)
        os.utime(path, (member.mtime, member.mtime))


def _forget_runs(db: Database) -> None:
    """The runs that had items under way are not in the backup."""
    claimed = items.table.update().where(items.table.c.claimed_by.is_not(None))
    with db.write() as tx:
        tx.execute(claimed.values(claimed_by=None, announced_at=None, due_at=now()))
        tx.execute(tables.claims.delete())
