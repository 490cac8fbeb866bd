"""Fields of the option dataclasses. The command line builds its flags from them."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any

from .errors import RollcastError


def option(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] | None = None,
    within: tuple[float, float] | None = None,
) -> Any:
    """Declare a field with its help text and, if it has any, the values that it may take."""
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


class Checked:
    """Base of the option dataclasses: holds each field to what `option` declared."""

    def __post_init__(self) -> None:
        for entry in fields(self):  # type: ignore[arg-type]
            value, choices, within = (
                getattr(self, entry.name),
                *map(entry.metadata.get, ("choices", "within")),
            )
            if value is None:
                continue
            if isinstance(entry.default, tuple):  # a repeatable option takes one value or any sequence
                single = isinstance(value, str) or not hasattr(value, "__iter__")
                object.__setattr__(self, entry.name, (value,) if single else tuple(value))
            elif choices and value not in choices:
                raise RollcastError(f"{entry.name} must be one of {', '.join(choices)}, not {value!r}")
            elif within:
                check_number(entry.name, value, *within)


def check_number(name: str, value: Any, low: float, high: float) -> None:
    """Require a number from `low` to `high`, and a whole one if `low` is an int."""
    whole = isinstance(low, int)
    if not (isinstance(value, Integral if whole else Real) and low <= value <= high):  # type: ignore[operator]
        kind = "whole number" if whole else "number"
        raise RollcastError(f"{name} must be a {kind} from {low:,} to {high:,}, not {value!r}")


def split_options(values: dict[str, Any], *classes: type) -> list[Any]:
    """Build each options dataclass from the keyword arguments that are its fields."""
    names = [{entry.name for entry in fields(cls)} for cls in classes]
    if unknown := sorted(set(values).difference(*names)):
        known = ", ".join(sorted(set().union(*names)))
        raise RollcastError(f"there is no option {unknown[0]!r}; the options are {known}")
    return [
        cls(**{name: values[name] for name in own & set(values)})
        for cls, own in zip(classes, names, strict=True)
    ]
