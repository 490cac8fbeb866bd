"""Phrases for messages, and the order of names."""

import re
from collections.abc import Sequence


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(str, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts m2 before m10."""
    return re.sub(r"\d+", lambda it: it[0].zfill(20), name), name
