"""Results as values that strict JSON can hold."""

import math
from datetime import datetime
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """Arrays become lists, times ISO text, and NaN None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    return value.isoformat() if isinstance(value, datetime) else value
