"""Finished scans, kept in an SQLite file beside the table so that a run can be resumed."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from ..core.errors import InputError
from .manifest import Scan
from .recipe import Recipe
from .records import Record, stamp

FORMAT = 1


def journal_path(table: Path) -> Path:
    return Path(f"{table}.resume")


class Journal:
    """Records by recipe and scan. Those of other recipes stay, so going back to them costs nothing."""

    def __init__(self, database: sqlite3.Connection, recipe: Recipe) -> None:
        self._database = database
        self._recipe = hashlib.sha256(repr(recipe).encode()).hexdigest()

    def _key(self, scan: Scan) -> bytes:
        return hashlib.sha256(f"{self._recipe}{scan!r}".encode()).digest()

    def _find(self, table: str, scan: Scan) -> Record | None:
        found = self._database.execute(f"SELECT record FROM {table} WHERE key = ?", [self._key(scan)]).fetchone()
        return msgspec.msgpack.decode(found[0], type=Record) if found else None

    def has(self, scan: Scan) -> bool:
        """Whether the scan is finished and none of its files has changed since."""
        record = self._find("finished", scan)
        return record is not None and all(stamp(path) == then for path, then in record.stamps.items())

    def put(self, scan: Scan, record: Record) -> None:
        """A failure that may pass serves this run only, and never displaces finished work."""
        table = "finished" if record.final else "passing"
        self._database.execute(f"REPLACE INTO {table} VALUES (?, ?)", [self._key(scan), msgspec.msgpack.encode(record)])

    def get(self, scan: Scan) -> Record:
        record = self._find("passing", scan) or self._find("finished", scan)
        assert record is not None
        return record


@contextmanager
def open_journal(table: Path, recipe: Recipe) -> Iterator[Journal]:
    """Open or start a table's journal. Its lock keeps out any other run, and ends with this process however it dies."""
    path = journal_path(table)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {table}: {error.strerror or error}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            _prepare(database, path)
            yield Journal(database, recipe)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if kind.startswith("SQLITE_BUSY"):
            raise InputError(f"Another run is writing {table}. Wait for it, or choose another output.") from error
        if kind.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError(f"{path} is damaged. Remove it, and every scan will be computed again.") from error
        raise InputError(f"Cannot write {path}: {error}. Check space and permissions, then run again.") from error


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    # With an exclusive lock the write-ahead log needs no shared memory, which network drives lack.
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise InputError(f"{path} has format {found}, and this version reads up to {FORMAT}. Update RadiomicsGSP.")
    database.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA user_version = {FORMAT};
        CREATE TABLE IF NOT EXISTS finished (key BLOB PRIMARY KEY, record BLOB);
        CREATE TABLE IF NOT EXISTS passing (key BLOB PRIMARY KEY, record BLOB);
        DELETE FROM passing;
    """)
