"""The models by name. Each is a package with `options.Options` and `recipe.RECIPE`."""

from importlib import import_module
from typing import TYPE_CHECKING

from rollcast.runtime.errors import RollcastError

from .options import TrainOptions

if TYPE_CHECKING:
    from .recipe import Recipe

MODELS = {
    "lstm": "rollcast.train.lstm",
    "gpdm": "rollcast.train.gpdm",
}


def _package(kind: str) -> str:
    if kind not in MODELS:
        raise RollcastError(f"there is no model named {kind!r}: this rollcast has {', '.join(MODELS)}")
    return MODELS[kind]


def options_of(kind: str) -> type[TrainOptions]:
    return import_module(f"{_package(kind)}.options").Options


def recipe_of(kind: str) -> "Recipe":
    return import_module(f"{_package(kind)}.recipe").RECIPE
