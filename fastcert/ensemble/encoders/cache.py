"""Features on disk, by the content of their rows."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from huggingface_hub import cached_assets_path

VERSION = 1
"""Of the table, and of how rows are read and batched. It is part of a file's name."""
_SECONDS_BETWEEN_SAVES = 1.0


class Cache:
    """For the digest of a row as it was given, its key and its features."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: list[tuple[bytes, bytes, bytes]] = []
        self._saved_at = time.monotonic()
        database.execute("CREATE TABLE IF NOT EXISTS rows (digest BLOB PRIMARY KEY, key BLOB, features BLOB)")

    def get(self, digest: bytes) -> tuple[bytes, bytes] | None:
        return self._database.execute("SELECT key, features FROM rows WHERE digest = ?", (digest,)).fetchone()

    def put(self, digest: bytes, key: bytes, features: bytes) -> None:
        self._unsaved.append((digest, key, features))
        if time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?, ?)", self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()


@contextmanager
def open_cache(fingerprint: str) -> Iterator[Cache]:
    """The cache of one model on one kind of machine, which several runs may share."""
    folder, path = os.environ.get("FASTCERT_CACHE"), ":memory:"
    try:
        if folder != "":
            home = Path(folder) if folder else cached_assets_path("fastcert", "features")
            home.mkdir(parents=True, exist_ok=True)
            path = str(home / f"v{VERSION}-{fingerprint}.sqlite")
        with closing(sqlite3.connect(path, timeout=60)) as database:
            cache = Cache(database)
            try:
                yield cache
            finally:
                cache.save()
    except (sqlite3.Error, OSError) as error:
        raise ValueError(
            f"the cache of features cannot be used ({getattr(error, 'filename', None) or path}: {error}); "
            "delete it, or set FASTCERT_CACHE to another folder, or to nothing for no cache"
        ) from error
