"""Default alarms on the Numenta Anomaly Benchmark, whose authors labelled the windows."""

import numpy as np
import pytest

from benchmarks.alarms import measure_alarms


@pytest.mark.real_data
def test_alarms_find_the_taxi_anomalies_and_little_else():
    alarms = measure_alarms("taxi")
    assert np.count_nonzero(alarms.by_window) >= 4
    assert alarms.elsewhere < 0.005
    assert alarms.coverage == pytest.approx(0.9, abs=0.03)
