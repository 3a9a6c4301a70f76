"""Filling a new project from a backup."""

import os
import tarfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from nightdesk import durable, tomlfile
from nightdesk.clock import now
from nightdesk.connections import AskAirflow
from nightdesk.digest.signing import Signer
from nightdesk.digest.subscribers import erasure, forum_journal, journal
from nightdesk.outcomes import BadInput, Fault
from nightdesk.paths import BUNDLED, SETTINGS_FILE
from nightdesk.progress import track
from nightdesk.project import Project
from nightdesk.publish.storage import MANIFEST
from nightdesk.store import copying, identity, increments, items, tables
from nightdesk.store.database import Database
from nightdesk.upkeep import after_restore, backup, incremental_backup
from nightdesk.upkeep.incremental_backup import Saved


@dataclass(frozen=True)
class Restored:
    made: datetime  # the backup, or else its last increment
    increments: int
    had_journal: bool
    knows_access: bool  # the journal said who may read each forum
    later_links: int  # that the targets have
    editions_in_doubt: list[str]


def restore(
    home: Path, path: Path, ask_airflow: AskAirflow | None = None, *, with_increments: bool = True
) -> Restored:
    """Into a project whose store is empty or lost. Until this has returned, nothing else runs."""
    try:
        with tarfile.open(path) as archive:
            about = backup.read_about(archive)
            with _open(home, ask_airflow) as project:
                has_store = identity.recorded_id(home) and _is_unfinished(project.db)
                if not has_store:
                    project.db.query(copying.require_empty)
            if not has_store:
                _restore_settings(archive, home)
            with _open(home, ask_airflow) as project:
                folders = {path.parent, home / (project.settings.backup.folder or path.parent)}
                later = incremental_backup.following(about, folders) if with_increments else []
                made = max([datetime.fromisoformat(about["made"]), *(each.made for each in later)])
                if has_store:
                    _require_same_moment(project.db, made)
                else:
                    _restore_store(archive, later, project, made, about.get("checkout", False))
    except (tarfile.TarError, EOFError):
        raise BadInput(f"{path} is not a whole Nightdesk backup.") from None
    except OSError as error:
        raise BadInput(f"Cannot restore {path}: {error}.") from None
    with _open(home, ask_airflow) as project:
        had_journal, knows_access = _apply_journal(project, folders, made)
        try:
            links = after_restore.learn_from_targets(project, made)
            editions = after_restore.close_digests(project, made)
        except (BadInput, Fault) as error:
            raise Fault(
                f"{error}\nFix that, and restore again. Nightdesk will not run until then."
            ) from None
        with project.db.write() as tx:
            tx.execute(tables.store_identity.insert(), {"id": identity.recorded_id(home)})
    return Restored(made, len(later), had_journal, knows_access, links, editions)


def _open(home: Path, ask_airflow: AskAirflow | None) -> Project:
    return replace(Project.open(home, ask_airflow), is_restoring=True)


def _is_unfinished(db: Database) -> bool:
    """Whether a restore has filled the database, and only the steps after that remain."""
    return bool(db.scalar(select(tables.restores))) and not identity.db_id(db)


def _require_same_moment(db: Database, made: datetime) -> None:
    restores = tables.restores.c
    if db.scalar(select(restores.backup_made_at).order_by(restores.at.desc())) != made:
        raise BadInput(
            "This project has an unfinished restore of another moment. Nothing was changed. Finish "
            "it with the same backup, increments and options, or restore into an empty store."
        )


def _apply_journal(project: Project, folders: set[Path], made: datetime) -> tuple[bool, bool]:
    """Whether it had a record of opt-outs, and whether it had one of the forums."""
    signer = Signer(project.db)
    entries = journal.read(signer, folders)
    journals = [journal.folder_in(each, signer) for each in folders]
    knows_access = forum_journal.apply(project, journals, made)
    after_restore.apply_journal(project, entries or [], made)
    return entries is not None, knows_access


def _restore_settings(archive: tarfile.TarFile, home: Path) -> None:
    """Settings that are there stay, as they may name this machine's folders."""
    settings = home / SETTINGS_FILE
    if SETTINGS_FILE in archive.getnames() and (data := archive.extractfile(SETTINGS_FILE)):
        has_own = settings.exists() and any(tomlfile.read(settings).values())
        durable.write(home / f"{SETTINGS_FILE}.restored" if has_own else settings, data, 0o644)


def _restore_store(
    archive: tarfile.TarFile,
    later: list[Saved],
    project: Project,
    made: datetime,
    of_checkout: bool,
) -> None:
    project.db.query(copying.require_empty)  # the backup's settings may name another folder
    # A new id, so that the database which this one replaces is not used again by mistake.
    identity.write_id(project.home, project.private, identity.new_id())
    if not project.db.is_sqlite:
        identity.note_postgres(project.home)
    identity.forget_spool(project.home)
    with TemporaryDirectory(dir=project.private) as scratch:
        folders = backup.folders_of(project) | {"project": project.home, "database": Path(scratch)}
        # Newest first, since only its newest state of a folder in public storage is wanted.
        unpacked: set[str] = set()
        for each in track(later[::-1], "Increments unpacked"):
            with tarfile.open(each.path) as increment:
                own = folders | {"database": Path(scratch, each.path.stem)}
                _unpack_all(increment, own, unpacked)
            unpacked |= {f"public/{folder}" for folder in each.folders}
        _unpack_all(archive, folders, unpacked, of_checkout=of_checkout)
        rows = [(Path(scratch, each.path.stem, backup.DATABASE), each.parts) for each in later]
        if rows:
            database = Path(scratch, backup.DATABASE)
            erased = increments.apply(database, track(rows, "Increments applied"))
            erasure.remove_files(project, erased.addresses, erased.originals)
        # Last, so that a restore which is cut short can simply be run again.
        with backup.database_in(Path(scratch)) as snapshot:
            _mark_restored(snapshot, made)
            next_ids = after_restore.skip_ids(snapshot, project.settings.site.timezone)
            copying.copy(snapshot, project.db, next_ids)


def _mark_restored(db: Database, made: datetime) -> None:
    with db.write() as tx:
        # The runs that had items under way are not in the backup.
        claimed = items.table.update().where(items.table.c.claimed_by.is_not(None))
        tx.execute(claimed.values(claimed_by=None, announced_at=None, due_at=now()))
        tx.execute(tables.claims.delete())
        last = tx.scalar(select(func.max(items.table.c.id))) or 0
        row = {"at": now(), "backup_made_at": made, "last_item_id": last}
        tx.execute(tables.restores.insert(), row)
        tx.execute(tables.store_identity.delete())


def _unpack_all(
    archive: tarfile.TarFile,
    folders: dict[str, Path],
    left_out: set[str],
    *,
    of_checkout: bool = False,
) -> None:
    for member in track(archive.getmembers(), "Files restored"):
        # A checkout's include/ has Nightdesk's files too. As copies, they would miss upgrades.
        shipped = BUNDLED / member.name.replace("include-", "include/", 1)
        is_ours = of_checkout and member.name.startswith("include-") and shipped.exists()
        if not is_ours and member.name.rpartition("/")[0] not in left_out:
            _unpack(archive, member, folders)


def _unpack(archive: tarfile.TarFile, member: tarfile.TarInfo, folders: dict[str, Path]) -> None:
    """A file that is there is left alone."""
    top, *rest = PurePosixPath(member.name).parts
    if not rest or not member.isfile():
        return
    if top not in folders or ".." in rest:
        raise BadInput(f"This project has no local folder for the backup's {member.name}.")
    path = folders[top].joinpath(*rest)
    manifest = path.with_name(MANIFEST)
    if top == "public" and manifest.exists() and path.name not in manifest.read_text():
        return  # a correction has replaced it
    if not path.exists() and (data := archive.extractfile(member)):
        is_private = top in ("originals", "renditions", "outbox")
        durable.make_folder(path.parent, 0o700 if is_private or top == "spool" else 0o755)
        durable.write(path, data, 0o600 if is_private else member.mode & 0o644)
        os.utime(path, (member.mtime, member.mtime))
