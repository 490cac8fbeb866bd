"""Public names that import their module on first use, so that a command pays only for what it runs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from .errors import naming_extras


def exports(package: str, **modules: list[str]) -> tuple[list[str], Callable[[str], Any]]:
    """Return `__all__` and `__getattr__` for `package`, given the public names of each of its modules."""
    homes = {name: module for module, names in modules.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with naming_extras():
            return getattr(import_module(f"{package}.{homes[name]}"), name)

    return sorted(homes), find
