"""Whatever a caller passes gives a finite forecast or a RollcastError."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rollcast.runtime import RollcastError

END = np.datetime64("2024-02-15T00:00")
GOOD = {"history": np.ones((5, 4)), "end": END, "future": np.ones((4, 1)), "samples": 5}

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
junk = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-3, 3),
    st.integers(min_value=2**40),
    st.floats(),
    st.text(max_size=5),
    st.datetimes(),
    st.lists(st.lists(st.floats() | st.none(), max_size=4), max_size=4),
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=4)),
)


def forecast_or_error(model, **request):
    try:
        samples = model.forecast(**request).samples
    except RollcastError as error:
        assert str(error)
    else:
        assert np.isfinite(samples).all()


@pytest.mark.parametrize("name", [*GOOD, "horizon", "seed", "uncertainty", "state"])
@seeded
@given(value=junk)
def test_any_value_of_one_argument(mixed, name, value):
    forecast_or_error(mixed.model, **GOOD | {name: value})


@pytest.mark.parametrize("kind", ["lstm", "gpdm", "mixed"])
def test_any_readings_within_the_limit_give_finite_paths(request, kind):
    model = request.getfixturevalue(kind).model
    spec = model.spec
    reading = st.floats(0 if spec.log else -1e30, 1e30) | st.floats(0, 100)

    @seeded
    @given(
        arrays.arrays(
            float,
            st.tuples(st.integers(0, 60), st.just(len(spec.columns))),
            elements=reading | st.just(np.nan),
        ),
        reading,
    )
    def check(rows, first):
        history = np.concatenate([rows, np.full((1, len(spec.columns)), first)])
        future = np.full((spec.horizon, len(spec.future)), first)
        assert np.isfinite(model.forecast(history, end=END, future=future, samples=5, seed=0).samples).all()

    check()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"history": np.ones((5, 3))}, r"shape \(time, 4\).*rain, sales, price, meter"),
        ({"history": []}, "history is empty"),
        ({"history": np.full((5, 4), np.nan)}, "all missing"),
        ({"history": [[1, 1, 1, 1], [1, np.inf, 1, 1]]}, r"sales is infinite.*row -1"),
        ({"history": [["a", "b", "c", "d"]]}, "array of numbers"),
        ({"end": None}, "pass end="),
        ({"future": None}, "next 4 values of price"),
        ({"future": np.ones((2, 1))}, "future has 2 rows of price"),
        ({"future": [1, 1, np.nan, 1]}, "price is missing"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"samples": 2.5}, "samples must be a whole number"),
        ({"samples": 10**6, "horizon": 10**4}, "above the limit"),
        ({"seed": [1, 2]}, "seed must be"),
        ({"uncertainty": "all"}, "none, model, full"),
        ({"state": [0.0]}, "no latent state"),
    ],
)
def test_errors_name_their_cause(mixed, change, message):
    with pytest.raises(RollcastError, match=message):
        mixed.model.forecast(**GOOD | change)


def test_a_negative_reading_under_log(lstm):
    with pytest.raises(RollcastError, match="load is negative"):
        lstm.model.forecast([3.0, -1.0], end=END)


def test_a_frames_columns_are_taken_by_name(mixed):
    frame = mixed.frame[:50]
    by_name, by_place = (
        mixed.model.forecast(**GOOD | {"history": rows}, seed=0).samples
        for rows in (frame[frame.columns[::-1]], frame.drop(columns="date").to_numpy())
    )
    np.testing.assert_array_equal(by_name, by_place)
