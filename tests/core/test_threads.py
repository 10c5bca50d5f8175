import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from skbss import FastICA
from skbss._core.threads import block_threads, for_each
from tests.helpers import mix, rich_sources


def threads_used():
    names = set()

    def compute(item):
        time.sleep(0.005)
        return threading.get_ident()

    with block_threads(10**6):
        for_each(compute, range(20), names.add)
    return len(names)


@pytest.mark.parametrize("limit", [1, 2])
def test_the_users_limit_sets_the_number_of_threads(limit):
    with threadpool_limits(limit):
        assert threads_used() == limit


def test_results_are_consumed_in_order():
    results = []
    with threadpool_limits(2), block_threads(10**6):
        for_each(lambda item: time.sleep(item % 3 / 500) or item, range(30), results.append)
    assert results == list(range(30))


def test_nested_calls_do_not_wait_for_each_other():
    def inner_sum(count):
        parts = []
        for_each(lambda item: time.sleep(0.002) or item, range(count), parts.append)
        return sum(parts)

    def nested():
        with threadpool_limits(2), block_threads(10**6):
            for_each(inner_sum, range(2, 8), totals.append)

    totals, thread = [], threading.Thread(target=nested, daemon=True)
    thread.start()
    thread.join(60)
    assert totals == [1, 3, 6, 10, 15, 21]


def test_an_error_stops_every_thread():
    started = []

    def compute(item):
        started.append(item)
        time.sleep(0.002)
        if item == 3:
            raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt), threadpool_limits(2), block_threads(10**6):
        for_each(compute, range(1000), lambda _: None)
    assert len(started) < 500
    assert threading.active_count() == before


def test_fits_from_several_threads_leave_the_blas_settings():
    X = mix(rich_sources(3, 100_000))
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: FastICA().fit(X).components_, range(12)))
    assert threadpool_info() == before
    for result in results:
        assert_allclose(result, results[0], atol=1e-5)
