"""Files are written whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import RollcastError

PathLike = str | os.PathLike[str]


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffixes, which replaces `path` if the block succeeds."""
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # /dev/stdout and the like
            yield Path(path)
            return
        target = Path(path).resolve()
        scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise RollcastError(f"cannot write {path}: {error.strerror or error}") from error


def write_bytes(path: PathLike, content: bytes) -> None:
    with writing(path) as scratch:
        scratch.write_bytes(content)


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise RollcastError(f"cannot read {path}: {error.strerror}") from error


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object] = ()) -> None:
    """Refuse outputs that would replace an input or each other. Inputs that are not paths are passed over."""
    taken = {Path(path).resolve(): "an input" for path in inputs if isinstance(path, str | os.PathLike)}
    for output in filter(None, outputs):
        path = Path(output).resolve()
        if path in taken:
            raise RollcastError(f"the output {output} is also {taken[path]}: choose another name")
        if path.is_dir():
            raise RollcastError(f"the output {output} is a folder: name a file")
        taken[path] = "another output"
