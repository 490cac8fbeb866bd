"""Nested results as indented lines."""

from typing import Any


def outline(entries: dict[str, Any], indent: str = "") -> str:
    """One line for each entry that has a value."""
    lines = []
    for name, value in entries.items():
        label = f"{indent}{name.replace('_', ' ')}:"
        if isinstance(value, dict):
            if inner := outline(value, indent + "  "):
                lines.append(f"{label}\n{inner}")
        elif value is not None and value not in ((), [], ""):
            lines.append(f"{label} {_shown(value)}\n")
    return "".join(lines)


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
