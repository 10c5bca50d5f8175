"""The manual's table of back ends. What it affirms is tested in the files beside this one."""

import csv
from pathlib import Path

import array_api_strict
import dask.array as da
import numpy as np
import pytest
import sklearn

from tests.adapters import make
from tests.helpers import EXPORTED

TABLE = Path(__file__).parents[2] / "doc" / "results" / "backends.csv"
each = pytest.mark.parametrize("cls", EXPORTED, ids=lambda cls: cls.__name__)


def listed(name):
    with TABLE.open(encoding="utf-8") as file:
        (row,) = [row for row in csv.DictReader(file) if name in row["Estimators"].split(", ")]
    return {column: cell == "yes" for column, cell in row.items() if column != "Estimators"}


def supported(cls):
    estimator = make(cls)
    return {
        "Streamed memmap, Dask": getattr(cls, "_sums_only", False),
        "GPU": sklearn.utils.get_tags(estimator).array_api_support,
        "partial_fit": hasattr(cls, "partial_fit"),
        "warm_start": "warm_start" in estimator.get_params(),
    }


@each
def test_the_table_is_true(cls):
    assert listed(cls.__name__) == supported(cls)


@each
def test_what_it_denies_is_refused_by_name(cls):
    def unreadable(chunk):
        pytest.fail("a chunk was loaded")

    row = listed(cls.__name__)
    if not row["Streamed memmap, Dask"]:
        X = da.ones((100, 3), chunks=50).map_blocks(unreadable, meta=np.empty((0, 0)))
        with pytest.raises(ValueError, match=f"{cls.__name__} needs its samples in memory"):
            make(cls).fit(X)
    if not row["GPU"]:
        with (
            sklearn.config_context(array_api_dispatch=True),
            pytest.raises(ValueError, match=f"{cls.__name__} has no array API support"),
        ):
            make(cls).fit(array_api_strict.ones((100, 3)))
