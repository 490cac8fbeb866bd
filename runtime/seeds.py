"""One seed per series, from what the caller gave."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import RollcastError

_STRIDE = np.uint64(0xD1B54A32D192ED03)  # odd and large, so that series k of seed s is not series 0 of s + k


def series_seeds(seed: Any, count: int) -> np.ndarray:
    """The graph's int64 `seed` input. From one integer, the first series gets that integer itself."""
    if seed is None:
        return np.frombuffer(bytearray(os.urandom(8 * count)), np.int64)
    try:
        seeds = np.asarray(seed)
        if seeds.dtype.kind not in "iu" or seeds.shape not in ((), (count,)):
            raise ValueError
    except ValueError as error:
        raise RollcastError(
            f"seed must be a 64-bit integer, or one for each of the {count} series"
        ) from error
    if seeds.ndim or count == 1:
        return seeds.astype(np.int64).reshape(count)
    return (seeds.astype(np.uint64) + np.arange(count, dtype=np.uint64) * _STRIDE).view(np.int64)


def named_seeds(seed: int | None, names: Sequence[str]) -> np.ndarray:
    """Seeds that depend on each series' name and not on its place. The name "" gets `seed` itself."""
    from hashlib import blake2b  # loads OpenSSL, which a plain forecast can do without

    digests = [blake2b(name.encode(), digest_size=8).digest() if name else bytes(8) for name in names]
    return series_seeds(seed, 1) ^ np.frombuffer(b"".join(digests), "<i8")
