"""Fit and calibrate a model on a table."""

from typing import TYPE_CHECKING

from rollcast.runtime.lazy import exports

if TYPE_CHECKING:
    from .checkpoint import Checkpoint as Checkpoint
    from .checkpoint import load_checkpoint as load_checkpoint
    from .pictures import plot_training as plot_training
    from .training import train as train

__all__, __getattr__ = exports(
    __name__, checkpoint=["Checkpoint", "load_checkpoint"], pictures=["plot_training"], training=["train"]
)
