"""From a table to a calibrated checkpoint, the same way for every model."""

import sys
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from rollcast.evaluate.seen import marks
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike, check_outputs
from rollcast.runtime.options import split_options
from rollcast.runtime.spec import Spec
from rollcast.runtime.torch_engine import torch_device
from rollcast.tables import Table, TableOptions, read_table

from .calibration import calibrate
from .checkpoint import Checkpoint, save_checkpoint
from .dataset import Dataset, gather_rows
from .forecaster import Forecaster
from .options import TrainOptions
from .progress import Progress
from .registry import options_of, recipe_of
from .scaling import fit_scaling

_FEWEST_FITTING, _FEWEST_HELD_OUT = 20, 5


def train(
    kind: str, source: Any, output: PathLike | None = None, *, progress: bool = False, **options: Any
) -> Checkpoint:
    """Train the model named `kind` on a file or a data frame, and save it to `output` if that is given.

    `options` are the fields of `TableOptions` and of the model's `Options`: the command line's flags.
    With `progress`, what was read and a progress bar go to standard error.
    """
    table_options, model_options = split_options(options, TableOptions, options_of(kind))
    check_outputs([output], [source])
    torch_device(model_options.device)
    table = read_table(source, table_options)
    if progress:
        print(table.describe(), file=sys.stderr)
    checkpoint = train_table(kind, table, model_options, Progress(progress))
    if output is not None:
        save_checkpoint(checkpoint, output)
    return checkpoint


def train_table(kind: str, table: Table, options: TrainOptions, progress: Progress) -> Checkpoint:
    """Fit on the earlier rows, calibrate on the latest, then learn from those too."""
    recipe, raw = recipe_of(kind), gather_rows(table)
    _check_rows(raw, options)
    scaling = fit_scaling(raw.layout, np.concatenate(raw.fitting), options.log)
    data = replace(raw, values=scaling.standardise(torch.from_numpy(raw.values[None]))[0].numpy())
    widening = torch.ones(options.horizon, len(data.targets))
    with progress.catching_interrupt():
        forecaster = Forecaster(recipe.fit(data, options, progress).cpu().eval(), scaling, widening)
        validation = calibrate(forecaster, data, raw, recipe.optimism)
        if not progress.stopped:
            forecaster.sampler = recipe.extend(forecaster.sampler, data, options, progress).cpu().eval()
    sampler = forecaster.sampler
    spec = Spec(
        **vars(table.layout),
        kind=kind,
        window=sampler.window,
        horizon=int(options.horizon),
        log=options.log,
        needs_end=sampler.needs_end,
        state_size=sampler.state_size,
        seen=_spans(table, raw),
        marks=marks(table),
        notes={"validation": asdict(validation)},
    )
    return Checkpoint(spec, forecaster, dict(progress.curves))


def _check_rows(raw: Dataset, options: TrainOptions) -> None:
    fitting, held_out = (len(raw.origins(part, options.window)) for part in (False, True))
    if fitting < _FEWEST_FITTING or held_out < _FEWEST_HELD_OUT:
        raise RollcastError(
            f"too few rows to train: {fitting} readings to fit on and {held_out} to calibrate on, "
            f"where at least {_FEWEST_FITTING} and {_FEWEST_HELD_OUT} are needed"
        )
    longest = int((raw.splits - raw.starts).max())
    if longest <= options.horizon:
        raise RollcastError(
            f"too few rows to train for a horizon of {options.horizon}: the longest series has {longest} "
            "to fit on. Lower --horizon"
        )
    for name, column in zip(raw.layout.columns, np.concatenate(raw.fitting).T, strict=True):
        if np.isnan(column).all():
            raise RollcastError(
                f"column {name} has no reading in the earlier rows, which are fitted: --ignore it"
            )
    for name, lowest in zip(raw.layout.targets, np.nanmin(raw.values, 0)[raw.targets], strict=True):
        if options.log and lowest < 0:
            raise RollcastError(
                f"--log needs targets of zero or more, and {name} falls to {lowest:g}: "
                "drop --log, or name the value with --missing if it means that there was no reading"
            )


def _spans(table: Table, raw: Dataset) -> dict[str, list[int]]:
    """The ticks of each series' first and last reading."""
    spans = {}
    for series, start, rows in zip(table.series, raw.starts, raw.whole, strict=True):
        read = np.flatnonzero(~np.isnan(rows[:, raw.targets]).all(1))
        if len(read):
            spans[series.name] = raw.ticks[start + read[[0, -1]]].tolist()
    return spans
