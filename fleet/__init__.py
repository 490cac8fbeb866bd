"""A model for each series, trained on local processes or on a Dask cluster, and kept in a folder."""

from typing import TYPE_CHECKING

from rollcast.runtime.lazy import exports

if TYPE_CHECKING:
    from .folder import Fleet as Fleet
    from .forecasting import FleetForecast as FleetForecast
    from .forecasting import forecast_fleet as forecast_fleet
    from .options import FleetOptions as FleetOptions
    from .summary import FleetRun as FleetRun
    from .training import train_fleet as train_fleet

__all__, __getattr__ = exports(
    __name__,
    folder=["Fleet"],
    forecasting=["FleetForecast", "forecast_fleet"],
    options=["FleetOptions"],
    summary=["FleetRun"],
    training=["train_fleet"],
)
