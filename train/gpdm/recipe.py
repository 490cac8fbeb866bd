"""The GPDM as the rest of rollcast sees it."""

from typing import TYPE_CHECKING

from ..recipe import Recipe
from .deploy import deploy
from .fit import extend, fit
from .model import Config
from .sampler import Gpdm

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _pictures(gpdm: Gpdm) -> dict[str, "Figure"]:
    from .pictures import pictures  # matplotlib is slow to import

    return pictures(gpdm)


RECIPE = Recipe(fit, extend, lambda config: Gpdm.blank(Config(**config)), deploy, pictures=_pictures)
