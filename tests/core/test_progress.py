import _thread
import signal
import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.callback import FitCallback, ProgressBar
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from skbss import FOBI, FastICA, Picard
from tests.helpers import ESTIMATORS, mix, rich_sources


class Log(FitCallback):
    def __init__(self):
        self.events = []

    def setup(self, estimator, context):
        self.events.append("setup")

    def on_fit_task_end(self, estimator, context):
        self.events.append(context.task_name)

    def teardown(self, estimator, context):
        self.events.append("teardown")


@pytest.fixture
def X():
    return mix(rich_sources())


@pytest.mark.parametrize("method", [e for e in ESTIMATORS if hasattr(e, "max_iter")], ids=repr)
def test_callbacks_hear_each_step(method, X):
    log = Log()
    changes = clone(method).set_callbacks(log).fit(X).convergence_
    assert len(changes)
    assert np.isfinite(changes).all()
    steps = ["iteration"] * min(len(changes), method.max_iter)
    assert log.events == ["setup", *steps, "fit", "teardown"]


def test_a_failed_fit_tears_callbacks_down():
    log = Log()
    with pytest.raises(ValueError, match="constant"):
        FOBI().set_callbacks(log).fit(np.zeros((9, 2)))
    assert log.events == ["setup", "teardown"]


def test_verbose_shows_a_bar_and_leaves_nothing_behind(X, capsys):
    threads = set(threading.enumerate())
    FastICA().fit(X)
    assert capsys.readouterr().out == ""
    fitted = FastICA(verbose=True).fit(X)
    shown = capsys.readouterr().out
    assert "FastICA" in shown
    assert f"step {len(fitted.convergence_)}, change {fitted.convergence_[-1]:.1e}" in shown
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()


def test_progress_bars_inside_a_grid_search(X, capsys):
    search = GridSearchCV(Picard(), {"ortho": [True, False]}, cv=2)
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(X)
    assert capsys.readouterr().out.count("Picard") == 5


def test_ctrl_c_stops_a_fit_and_its_threads(request):
    # A shell has its background jobs ignore the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    X = np.random.default_rng(0).standard_normal((100_000, 16))
    ica, limits = FastICA(tol=0, max_iter=10**6), threadpool_info()
    interrupt = threading.Timer(0.3, _thread.interrupt_main)
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        ica.fit(X)
    interrupt.join()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("skbss")]
    assert threadpool_info() == limits
    assert not hasattr(ica, "n_features_in_")
