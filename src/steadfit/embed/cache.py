"""Vectors on disk, by a hash of the encoder and the value. A cache that fails costs only time."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from steadfit.arrays import Array


def recalled(keys: Iterable[bytes]) -> dict[bytes, Array]:
    found = {}
    with suppress(OSError, sqlite3.Error), _database() as database:
        for key in keys:
            if row := database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                found[key] = np.frombuffer(row[0], "<f4")
    return found


def remember(vectors: Mapping[bytes, Array]) -> None:
    rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
    with suppress(OSError, sqlite3.Error), _database() as database:
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def file_digest(path: Path) -> bytes:
    """The file is read again only if it has changed."""
    status = path.stat()
    return _digest(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(2**18)
def _digest(path: Path, _stamp: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("STEADFIT_CACHE") or user_cache_dir("steadfit"))
    folder.mkdir(0o700, parents=True, exist_ok=True)  # a vector gives much of its text away
    with closing(sqlite3.connect(folder / "vectors.sqlite", timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        yield database
