"""The file in which streams keep their state: an SQLite database with a row of JSON for each series.

A transaction replaces one series' row whole or not at all, at a cost that does not grow with their number.
"""

import json
import sqlite3
import weakref
import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator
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

_APPLICATION = int.from_bytes(b"rcst")  # marks the database as ours


class StateError(RollcastError):
    """The state cannot be read or kept. Unlike a bad reading, this is no thing to skip."""


class StateFile:
    def __init__(self, path: PathLike, model: Model, level: float) -> None:
        """Open the file, or make it. It must belong to this model and level."""
        self.path, identity = path, zlib.crc32(model.engine.metadata[SPEC_KEY].encode())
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

    def read(self, series: str) -> dict[str, Any] | None:
        with self._reporting():
            found = self._database.execute(
                "SELECT state, crc FROM streams WHERE series = ?", [series]
            ).fetchone()
            if found and zlib.crc32(found[0]) != found[1]:
                raise sqlite3.DatabaseError("a checksum does not match")
            return found and json.loads(found[0], object_hook=_deserialize)

    def write(self, series: str, state: dict[str, Any]) -> None:
        text = json.dumps(state, default=_serialize, separators=(",", ":")).encode()
        with self._reporting():
            self._database.execute("REPLACE INTO streams VALUES (?, ?, ?)", [series, zlib.crc32(text), text])

    def _create(self, model: int, level: float) -> None:
        self._database.executescript(
            f"""BEGIN IMMEDIATE;
            PRAGMA application_id = {_APPLICATION};
            PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE about AS SELECT {model} AS model, {float(level)!r} AS level;
            CREATE TABLE streams (series TEXT PRIMARY KEY, crc INTEGER, state BLOB);
            COMMIT;"""
        )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StateError(f"cannot keep the state in {self.path}: {error}") from error
        except (sqlite3.DatabaseError, TypeError, ValueError) as error:
            raise StateError(
                f"{self.path} is corrupt, or no stream's state ({error}): name a new state file"
            ) from error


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
