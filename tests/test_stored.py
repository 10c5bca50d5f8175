"""Estimators that a release pickled open whole, and give the results that they gave.

To add the file of a new release, run ``python -m tests.test_stored`` and list its version below.
Never rewrite an old one.
"""

import lzma
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import InconsistentVersionWarning

import skbss
from tests.adapters import SFREQ, SPACING, needs_geometry
from tests.helpers import EXPORTED, mix, rich_sources

FOLDER = Path(__file__).parent / "stored"
STREAMS = [cls for cls in EXPORTED if hasattr(cls, "partial_fit")]


def small(cls):
    estimator = cls((0.0, SPACING), (40.0, 110.0), SFREQ) if needs_geometry(cls) else cls()
    sizes = {"frame_length": 32, "max_iter": 20, "n_refits": 3}
    return estimator.set_params(**{k: v for k, v in sizes.items() if hasattr(estimator, k)})


def results(estimator, X):
    sources = estimator.transform(X)
    return sources, estimator.inverse_transform(sources)


def store():
    X = mix(rich_sources(2, 1000))
    with warnings.catch_warnings(action="ignore"):
        fitted = [small(cls).fit(X) for cls in EXPORTED]
        fitted += [small(cls).partial_fit(X) for cls in STREAMS]
    cases = [(pickle.dumps(each), results(each, X[:100])) for each in fitted]
    with lzma.open(FOLDER / f"{skbss.__version__}.pickle.xz", "xb") as file:
        pickle.dump((X, cases), file)


def opened(path):
    with lzma.open(path) as file:
        X, cases = pickle.load(file)
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return X, [(pickle.loads(stored), expected) for stored, expected in cases]


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("version", ["0.1.0"])
def test_stored_estimators_work_as_they_did(version):
    X, cases = opened(FOLDER / f"{version}.pickle.xz")
    for estimator, expected in cases:
        name = repr(estimator)  # which needs every parameter
        for result, then in zip(results(estimator, X[:100]), expected, strict=True):
            assert_allclose(result, then, atol=1e-3 * np.abs(then).max(), err_msg=name)
        if hasattr(estimator, "score"):
            assert np.isfinite(estimator.score(X)), name
        if hasattr(estimator, "_stream") or isinstance(estimator, skbss.EASI):
            assert np.isfinite(estimator.partial_fit(X).components_).all(), name


if __name__ == "__main__":
    store()
