"""Scores, baselines, backtests and plots. Only the plots and the report need matplotlib."""

from typing import TYPE_CHECKING

from rollcast.runtime.lazy import exports

if TYPE_CHECKING:
    from .baselines import last_value as last_value
    from .baselines import seasonal as seasonal
    from .fans import plot_forecast as plot_forecast
    from .figures import save_figure as save_figure
    from .options import BacktestOptions as BacktestOptions
    from .origins import Origins as Origins
    from .report import write_report as write_report
    from .result import Backtest as Backtest
    from .rolling import backtest as backtest
    from .scores import covered as covered
    from .scores import crps as crps

__all__, __getattr__ = exports(
    __name__,
    baselines=["last_value", "seasonal"],
    fans=["plot_forecast"],
    figures=["save_figure"],
    options=["BacktestOptions"],
    origins=["Origins"],
    report=["write_report"],
    result=["Backtest"],
    rolling=["backtest"],
    scores=["covered", "crps"],
)
