"""One series' work. A job holds its rows and its result holds the files, so workers need no shared disk."""

import json
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from rollcast.runtime.errors import RollcastError, naming_extras
from rollcast.tables import Table
from rollcast.train.options import TrainOptions

from .scores import Rows, score_rows

VERSION = version("rollcast")

_ONE_AT_A_TIME = Lock()  # PyTorch's generator and its exporter belong to the whole process


@dataclass(frozen=True)
class Job:
    kind: str
    options: TrainOptions
    training: Table
    whole: Table  # with the rows that are kept for the backtest
    version: str  # of the rollcast that made the job

    def fingerprint(self) -> str:
        """Changes with anything that could change the result."""
        digest = sha256(json.dumps([self.version, self.kind, asdict(self.options)], default=str).encode())
        for table in self.training, self.whole:
            (series,) = table.series
            grid = [asdict(table.layout), asdict(series.clock), series.first, len(series.values)]
            digest.update(json.dumps(grid, default=str).encode() + series.values.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Result:
    files: dict[str, bytes]  # by suffix
    scores: Rows
    note: str = ""  # why there are none


Outcome = Result | str  # or what went wrong


def run(job: Job) -> Outcome:
    """On one thread, so that a model does not depend on where it was trained."""
    try:
        if job.version != VERSION:
            raise RollcastError(f"the worker has rollcast {VERSION}: install {job.version} there")
        with naming_extras():
            import torch
            from threadpoolctl import threadpool_limits

            with _ONE_AT_A_TIME, threadpool_limits(1), TemporaryDirectory() as scratch:
                torch.set_num_threads(1)
                return _make(job, Path(scratch))
    except Exception as error:  # whatever it is, the other series go on
        return describe_error(error)


def describe_error(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, RollcastError) else f"{type(error).__name__}: {text}"


def _make(job: Job, scratch: Path) -> Result:
    from rollcast.evaluate import backtest
    from rollcast.export import export
    from rollcast.runtime.torch_engine import torch_device
    from rollcast.train.checkpoint import serialize_checkpoint
    from rollcast.train.progress import Progress
    from rollcast.train.training import train_table

    torch_device(job.options.device)
    progress = Progress()
    checkpoint = train_table(job.kind, job.training, job.options, progress)
    if progress.stopped:
        raise RollcastError("its training was interrupted")
    exported = export(checkpoint, scratch / "model.onnx").path
    files = {".onnx": exported.read_bytes(), ".safetensors": serialize_checkpoint(checkpoint)}
    if len(job.whole.series[0].values) <= len(job.training.series[0].values):
        return Result(files, [], "no rows were left for a backtest")
    try:
        return Result(files, score_rows(backtest(exported, job.whole)))
    except RollcastError as error:
        return Result(files, [], f"no backtest: {error}")
