"""Export's options. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from rollcast.runtime.options import Checked, option


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Checked):
    graph: str = option("rollout", "What to export: the rollout, or a GPDM's dynamics or observation map.")
    exact: bool = option(False, "Do not compress: keep all of a GPDM's inducing points, in float64.")
    quantize: str | None = option(None, "Store an LSTM's weights in 8 bits. Needs --data.", choices=("int8",))
