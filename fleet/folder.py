"""A fleet's folder: for each series a model, its checkpoint, and a record of what they were made from."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike, read_bytes, write_bytes
from rollcast.runtime.spec import FORMAT_VERSION, check_version
from rollcast.tables.words import natural_order

from .names import file_stem
from .scores import Rows

if TYPE_CHECKING:
    from .job import Result

_RECORD = ".fleet.json"


@dataclass(frozen=True)
class Record:
    series: str
    fingerprint: str  # of the job
    checksums: dict[str, int]  # of the files, by suffix
    note: str
    scores: Rows


class Fleet(Mapping[str, Path]):
    """The exported models in a folder, by series: `load(Fleet("models")["meter 7"])`."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if self.folder.exists() and not self.folder.is_dir():
            raise RollcastError(f"{folder} is a file, and a fleet is a folder: name another")
        self.records: dict[str, Record] = {}
        self._stems: dict[str, str] = {}
        spoilt = set()
        for path in sorted(self.folder.glob(f"*{_RECORD}")):
            stem = path.name.removesuffix(_RECORD)
            if record := _read_record(path):
                self.records[record.series], self._stems[record.series] = record, stem
            else:
                spoilt.add(stem)
        models = {
            path.stem for path in self.folder.glob("*") if path.suffix.lower() in (".onnx", ".safetensors")
        }
        self._taken = {stem.lower() for stem in (models - spoilt).union(self._stems.values())}

    def __getitem__(self, series: str) -> Path:
        if series not in self.records:
            raise _NoModel(f"{self.folder} has no model for the series {series!r}")
        return self._path(series, ".onnx")

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.records, key=natural_order))

    def __len__(self) -> int:
        return len(self.records)

    def reserve(self, series: str) -> None:
        """Name the files of a new series. Do so in a fixed order, not as results come."""
        if series not in self._stems:
            self._stems[series] = file_stem(series, self._taken)
            self._taken.add(self._stems[series].lower())

    def is_finished(self, series: str, fingerprint: str) -> bool:
        record = self.records.get(series)
        if record is None or record.fingerprint != fingerprint:
            return False
        paths = {self._path(series, suffix): crc for suffix, crc in record.checksums.items()}
        return all(path.is_file() and zlib.crc32(read_bytes(path)) == crc for path, crc in paths.items())

    def store(self, series: str, fingerprint: str, result: "Result") -> None:
        """The record goes first: it claims the name, and its checksums show whether the files followed."""
        checksums = {suffix: zlib.crc32(content) for suffix, content in result.files.items()}
        record = Record(series, fingerprint, checksums, result.note, result.scores)
        text = json.dumps({"format": FORMAT_VERSION, **asdict(record)})
        for suffix, content in {_RECORD: text.encode(), **result.files}.items():
            write_bytes(self._path(series, suffix), content)
        self.records[series] = record

    def _path(self, series: str, suffix: str) -> Path:
        return self.folder / (self._stems[series] + suffix)


class _NoModel(RollcastError, KeyError):
    __str__ = RollcastError.__str__  # without the quotes of a KeyError


def _read_record(path: Path) -> Record | None:
    """None if it is spoilt, so that its series is trained again."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entries = json.loads(read_bytes(path))
        check_version(entries.pop("format"), path)
        return Record(**entries)
    return None
