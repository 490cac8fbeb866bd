"""The checksum that ends an ONNX file. onnxruntime would run damaged weights without a word."""

import re
import zlib

from .errors import RollcastError
from .spec import check_version

PRODUCER = "rollcast"
# A protobuf field may be appended to a finished message. This one is a `metadata_props` entry.
_ENTRY = b"\x72\x1a\x0a\x0erollcast.crc32\x12\x08"


def seal(content: bytes) -> bytes:
    return content + _ENTRY + b"%08x" % zlib.crc32(content)


def check_seal(content: bytes, source: object) -> None:
    if content[8:9] == b"{" and b"__metadata__" in content[:64]:
        raise RollcastError(f"{source} is a checkpoint: run `rollcast export` on it first")
    if PRODUCER.encode() not in content[:32]:
        raise RollcastError(f"{source} is not a model that rollcast exported")
    if version := re.search(rb'\{"format": ?(\d+)', content):
        check_version(int(version[1]), source)
    body = content[: -len(_ENTRY) - 8]
    if not content.startswith(_ENTRY, len(body)):
        raise RollcastError(f"{source} is cut short or was edited: copy or export it again")
    if seal(body) != content:
        raise RollcastError(f"{source} is corrupt (its checksum is wrong): copy or export it again")
