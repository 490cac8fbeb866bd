"""File names for series, which stay inside their folder and apart on any disk."""

import re
from collections.abc import Container
from hashlib import sha256
from itertools import count
from unicodedata import normalize

_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # on Windows, with any suffix


def file_stem(name: str, taken: Container[str]) -> str:
    """The name itself if it is plain and free, else its plain part and a hash. `taken` is in lower case."""
    if _PLAIN.fullmatch(name) and not _DEVICE.fullmatch(name) and name.lower() not in taken:
        return name
    letters = normalize("NFKD", name).encode("ascii", "ignore").decode()
    readable = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:48] or "series"
    stems = (f"{readable}-{sha256(ascii((name, attempt)).encode()).hexdigest()[:8]}" for attempt in count())
    return next(stem for stem in stems if stem.lower() not in taken)
