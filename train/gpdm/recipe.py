"""The GPDM as the rest of rollcast sees it."""

from ..recipe import Recipe
from .deploy import deploy
from .fit import extend, fit
from .model import Config
from .sampler import Gpdm

RECIPE = Recipe(fit=fit, extend=extend, build=lambda config: Gpdm.blank(Config(**config)), deploy=deploy)
