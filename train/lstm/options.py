"""The Bayesian LSTM's options."""

from dataclasses import dataclass

from rollcast.runtime.options import option

from ..options import TrainOptions


@dataclass(frozen=True, kw_only=True)
class Options(TrainOptions):
    encoder_units: int = option(64, "Width of the encoder, which runs once per series.", within=(1, 1024))
    encoder_layers: int = option(1, "Layers of the encoder.", within=(1, 8))
    decoder_units: int = option(
        8, "Width of the decoder, which runs per path and sets the speed.", within=(1, 256)
    )
    decoder_layers: int = option(1, "Layers of the decoder.", within=(1, 8))
    dropout: float = option(0.2, "Share of units that each path drops.", within=(0.0, 0.9))
    steps: int | None = option(
        None, "Most optimiser steps.  [default: from the data]", within=(1, 10_000_000)
    )
    learning_rate: float | None = option(
        None, "Learning rate.  [default: from the horizon]", within=(1e-6, 1.0)
    )
