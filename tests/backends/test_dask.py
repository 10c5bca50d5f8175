import dask
import dask.array as da
import numpy as np
import pytest
import sklearn
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.callback import FitCallback

from skbss import JADE, SOBI, FastICA, Picard
from skbss._core import partitions
from skbss.exceptions import DataWarning
from tests.helpers import (
    ESTIMATORS,
    complex_mixing,
    mix,
    rich_complex_sources,
    rich_sources,
    same_db,
    worst_sdr,
)


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(partitions, "_PARTITION_VALUES", 3000)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def X():
    return mix(rich_sources()) + 1


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if e._sums_only], ids=repr)
def test_the_result_is_that_of_numpy(estimator, X):
    fitted = clone(estimator).fit(da.from_array(X, chunks=(3100, 3)))
    assert type(fitted.components_) is np.ndarray
    assert worst_sdr(clone(estimator).fit_transform(X), fitted.transform(X)) > same_db(estimator)


@pytest.mark.parametrize("working_memory", [0, 1024])
@pytest.mark.parametrize(
    "chunks", [-1, (1500, 1), (50, 3), ((1, 0, 1200, 3, 4790, 6), (2, 1)), "unknown"]
)
def test_any_chunking_with_lags_masks_and_segments(X, chunks, working_memory):
    keep = np.ones(len(X), dtype=bool)
    keep[1195:1203] = keep[2900:4600] = keep[-1] = False
    metadata = {"sample_mask": keep, "segments": np.arange(len(X)) // 2501}
    spoiled = np.where(keep[:, None], X, np.nan)
    chunked = da.from_array(spoiled, chunks=1000 if chunks == "unknown" else chunks)
    if chunks == "unknown":
        chunked = chunked[da.ones(len(X), dtype=bool, chunks=1000)]
    expected = SOBI(lags=[1, 2, 1100], tol=1e-9).fit(spoiled, **metadata)
    with sklearn.config_context(working_memory=working_memory):
        fitted = clone(expected).fit(chunked, **{**metadata, "sample_mask": da.from_array(keep)})
    assert_allclose(fitted.components_, expected.components_, atol=1e-7)
    assert fitted.score(chunked, **metadata) == pytest.approx(expected.score(spoiled, **metadata))


def test_complex_samples():
    X = rich_complex_sources() @ complex_mixing(3).T
    Y = JADE().fit_transform(da.from_array(X, chunks=2000))
    assert_allclose(Y.compute(), JADE().fit_transform(X), atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_results_stay_lazy(X, dtype):
    X, reads = (100 * X).astype(dtype), []
    chunked = da.from_array(X, chunks=(2000, 3)).map_blocks(
        lambda chunk: reads.append(1) or chunk, meta=X[:0]
    )
    ica = FastICA().fit(X)
    sources = ica.transform(chunked)
    lazy = sources, ica.remove(chunked, [1]), ica.inverse_transform(sources)
    assert not reads
    Y = ica.transform(X)
    for result, expected in zip(
        lazy, (Y, ica.remove(X, [1]), ica.inverse_transform(Y)), strict=True
    ):
        assert result.dtype == expected.dtype
        assert_allclose(result.compute(), expected, atol=1e-3, strict=True)


def test_bad_rows_are_named_by_their_place_in_the_whole(X):
    ica = FastICA().fit(X)
    X[4321, 1] = 1e4
    with pytest.warns(DataWarning, match="row 4321"):
        SOBI(lags=2).fit(da.from_array(X, chunks=1500))
    X[4321, 1] = np.nan
    chunked = da.from_array(X, chunks=1500)
    for call in (ica.fit, ica.score, lambda X: ica.transform(X).compute()):
        with pytest.raises(ValueError, match="NaN or infinity, in row 4321"):
            call(chunked)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (da.zeros(10), "2D array"),
        (da.zeros((0, 3)), "0 sample"),
        (da.zeros((5, 0)), "0 feature"),
        (da.zeros((50, 3)), "all zeros"),
        (da.ones((50, 3), dtype=complex), "no complex form"),
        (da.from_array(np.array([["a", "b"], ["c", "d"]])), "numbers"),
    ],
)
def test_unusable_arrays(X, cause):
    with pytest.raises(ValueError, match=cause):
        FastICA().fit(X)


@pytest.mark.parametrize("estimator", [FastICA(), Picard(), JADE(), SOBI()], ids=repr)
def test_what_reaches_the_client_does_not_grow_with_the_samples(estimator):
    def largest_result(n_samples):
        sizes = []

        def scheduler(graph, keys, **options):
            results = dask.get(graph, keys, **options)
            sizes.append(dask.sizeof.sizeof(results))
            return results

        X = da.from_array(mix(rich_sources(3, n_samples)), chunks=(n_samples // 4, 3))
        with dask.config.set(scheduler=scheduler), sklearn.config_context(working_memory=0):
            clone(estimator).fit(X)
        return max(sizes)

    assert largest_result(200_000) < 1.1 * largest_result(20_000)


class StopsAWorker(FitCallback):
    """A callback for the third step of a fit."""

    def __init__(self, cluster):
        self.cluster, self.n_steps = cluster, 0

    def on_fit_task_end(self, estimator, context):
        self.n_steps += 1
        if self.n_steps == 3:
            self.cluster.sync(self.cluster.workers[0].close)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_on_a_cluster_that_loses_a_worker():
    X = mix(rich_sources(3, 30_000))
    chunked = da.from_array(X, chunks=(5000, 3))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # not the usual port
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        with dask.config.set(scheduler=client):
            assert worst_sdr(SOBI().fit_transform(X), SOBI().fit_transform(chunked).compute()) > 80
            stopper = StopsAWorker(cluster)
            fitted = Picard().set_callbacks(stopper).fit(chunked)
        assert stopper.n_steps > 4
        assert len(client.nthreads()) == 1
    assert worst_sdr(Picard().fit_transform(X), fitted.transform(X)) > 80
