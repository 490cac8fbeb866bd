"""The file in which streams keep their state: an SQLite database.

Each series has a record of JSON, and one more for each row of its history. A reading changes the first and
a few of the others in one transaction, at a cost that grows with neither the window nor the number of series.
"""

import json
import sqlite3
import threading
import weakref
import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .clock import Clock
from .engine import SPEC_KEY
from .errors import RollcastError
from .files import PathLike
from .model import Model
from .spec import FORMAT_VERSION, check_version
from .stream_rows import Rows

Parts = dict[str, dict[str, Any]]

_APPLICATION = int.from_bytes(b"rcst")  # marks the database as ours


class StateError(RollcastError):
    """The state cannot be read or kept. Unlike a bad reading, this is no thing to skip."""


class StateFile:
    def __init__(self, path: PathLike, model: Model, level: float) -> None:
        """Open the file, or make it. It must belong to this model and level."""
        self.path, identity = path, zlib.crc32(model.engine.metadata[SPEC_KEY].encode())
        self._written: dict[str, int] = {}  # the checksum of each series' record, as last read or written
        self._lock = threading.Lock()  # the streams that share this file may each have a thread
        with self._reporting():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                Path(path).absolute(), isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._database.close)
            run = self._database.execute
            run("PRAGMA trusted_schema = OFF")
            if not run("PRAGMA page_count").fetchone()[0]:
                self._create(identity, level)
            if run("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise sqlite3.DatabaseError("it belongs to another program")
            check_version(run("PRAGMA user_version").fetchone()[0], path)
            its_model, its_level = run("SELECT model, level FROM about").fetchone()
        if its_model != identity:
            raise StateError(
                f"{path} is the state of another model: use that model, or name a new state file"
            )
        if its_level != level:
            raise StateError(
                f"{path} was kept at level {its_level:g}: use that level, or name a new state file"
            )

    def restore(self, series: str, parts: Parts, rows: Rows) -> None:
        """Fill in `parts` and `rows`, if the file has the series."""
        with self._reporting(), self._transaction("DEFERRED") as run:
            found = run("SELECT crc, state FROM streams WHERE series = ?", [series]).fetchall()
            if not found:
                return
            found += run("SELECT crc, content FROM rows WHERE series = ? ORDER BY place", [series])
            if any(zlib.crc32(content) != crc for crc, content in found):
                raise sqlite3.DatabaseError("a checksum does not match")
            text, *contents = (content for _, content in found)
            state, stored = (
                json.loads(text, object_hook=_deserialize),
                np.frombuffer(b"".join(contents), _row(rows)),
            )
            if len(stored) != state["rows"]["count"]:
                raise sqlite3.DatabaseError("rows are missing")
            for name, part in parts.items():
                part.update(state[name])
            rows.slots, rows.cells = stored["slot"].astype(np.int64), stored["cells"].astype(np.float64)
            rows.oldest, self._written[series] = state["rows"]["oldest"], found[0][0]

    def write(self, series: str, parts: Parts, rows: Rows) -> None:
        """Of the rows, only the unsaved are written, if the file still holds what was last put there."""
        state = parts | {"rows": {"count": len(rows.slots), "oldest": rows.oldest}}
        text = json.dumps(state, default=_serialize, separators=(",", ":")).encode()
        with self._reporting(), self._transaction("IMMEDIATE") as run:
            places: Iterable[int] = rows.unsaved
            last = [series, self._written.get(series)]
            if not run("SELECT 1 FROM streams WHERE series = ? AND crc = ?", last).fetchall():
                run("DELETE FROM rows WHERE series = ?", [series])
                places = range(len(rows.slots))
            for place in places:
                content = np.array((rows.slots[place], rows.cells[place]), _row(rows)).tobytes()
                run("REPLACE INTO rows VALUES (?, ?, ?, ?)", [series, place, zlib.crc32(content), content])
            run("REPLACE INTO streams VALUES (?, ?, ?)", [series, zlib.crc32(text), text])
        self._written[series] = zlib.crc32(text)

    def _create(self, model: int, level: float) -> None:
        self._database.executescript(
            f"""BEGIN IMMEDIATE;
            PRAGMA application_id = {_APPLICATION};
            PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE about AS SELECT {model} AS model, {float(level)!r} AS level;
            CREATE TABLE streams (series TEXT PRIMARY KEY, crc INTEGER, state BLOB);
            CREATE TABLE rows (
                series TEXT, place INTEGER, crc INTEGER, content BLOB, PRIMARY KEY (series, place)
            );
            COMMIT;"""
        )

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[Callable[..., sqlite3.Cursor]]:
        with self._lock, self._database:
            self._database.execute(f"BEGIN {kind}")
            yield self._database.execute

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StateError(f"cannot keep the state in {self.path}: {error}") from error
        except (sqlite3.DatabaseError, KeyError, TypeError, ValueError) as error:
            raise StateError(
                f"{self.path} is corrupt, or no stream's state ({error}): name a new state file"
            ) from error


def _row(rows: Rows) -> np.dtype:
    return np.dtype([("slot", "<i8"), ("cells", "<f8", rows.cells.shape[1:])])


def _serialize(value: np.ndarray | Clock) -> dict[str, Any]:
    if isinstance(value, Clock):
        return {"clock": asdict(value), "type": "clock"}
    kind = "<i8" if value.dtype.kind == "i" else "<f8"
    content = b2a_base64(value.astype(kind, copy=False).tobytes(), newline=False).decode()
    return {"type": kind, "shape": value.shape, "bytes": content}


def _deserialize(entries: dict[str, Any]) -> Any:
    kind = entries.get("type")
    if kind in ("<i8", "<f8"):
        return np.frombuffer(a2b_base64(entries["bytes"]), kind).reshape(entries["shape"]).copy()
    return Clock(**entries["clock"]) if kind == "clock" else entries
