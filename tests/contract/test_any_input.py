"""Whatever the input and the parameters: a finite result that keeps the contract, or a clear error.

For a long search, add ``--hypothesis-profile=long``.
"""

import pickle
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.exceptions import ConvergenceWarning

import skbss
from skbss._core.base import InstantaneousBSS
from skbss._core.parameters import SHARED_RULES
from skbss._core.separator import Separator
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.adapters import make
from tests.helpers import EXPORTED

PACKAGE = Path(skbss.__file__).parent
FLAGS = "adaptive circular derivative extended normalize nulls ortho realign verbose warm_start"
# An estimator gets its default, or a value from here that its rules accept.
VALUES = dict.fromkeys(FLAGS.split(), (False, True)) | {
    "algorithm": ["deflation"],
    "alignment": ["continuity", "direction"],
    "batch_size": [1, 7, 5000],
    "block_length": [1, 2, 37, 10_000],
    "constraint": ["soft", "none"],
    "decomposition": ["mp", "multichannel_mp", "omp", "multichannel_omp", "bess"],
    "diagonalizer": ["uwedge"],
    "direction_finder": ["votes", "histogram", "demix", [[1, 0, 1], [0, 1, 1]], [[1, 2], [1, 2]]],
    "directions": [(90.0,), (0.0, 180.0), (30.0, 30.0), (10.0, 70.0, 150.0)],
    "estimator": [skbss.SOBI(), skbss.JADE(), skbss.BGSEP("mle"), skbss.Picard(warm_start=True)],
    "filter_length": [1, 2, 9, 5000],
    "frame_length": [1, 2, 7, 64, 4096],
    "fun": ["exp", "cube", "sqrt", "kurtosis"],
    "fun_args": [{"alpha": 2}],
    "hop_length": [1, 3, 32, 5000],
    "init": ["identity"],
    "interval": [(0, 0.5), (0.4, 0.41), (0.001, 1)],
    "lag": [1, 3, 500],
    "lags": [1, 2, 40, (2, 5), (3, 3, 900)],
    "learning_rate": [1e-9, 0.1, 0.99, 1],
    "loading": [1e-12, 1e3],
    "max_atoms": [1, 50],
    "max_iter": [1, 2, 5, 30],
    "max_lag": [1, 5, 10_000],
    "mic_positions": [(0.0, 0.04), (0.0, 0.1, 0.1)],
    "model": ["laplace"],
    "n_bases": [1, 3],
    "n_blocks": [1, 2, 7, 256],
    "n_components": [1, 2, 3, 7, "mle", 0.01, 0.9, 0.999999],
    "n_copies": [1, 3],
    "n_draws": [1, 3],
    "n_jobs": [1],
    "n_matrices": [1, 2, 100, "components"],
    "n_refits": [2, 3],
    "n_terms": [1, 5],
    "noise_variance": [0, 1e-6, 1e3],
    "order": [1, 2, 12],
    "penalty": [1e-9, 1e6],
    "random_state": [0, 1],
    "reference_mic": [1, 5],
    "relative_error": [0, 0.9],
    "score_estimator": ["least-squares", "gram-charlier"],
    "sfreq": [0.5, 100, 48_000],
    "speed_of_sound": [1.0, 3e8],
    "statistic": ["moment", "nonstationary", "nongaussian"],
    "tol": [0, 1e-12, 0.1, 10],
    "transformation": [
        *["identity", "dct", "mdct", "vaidyanathan", "symmlet", "best_basis", "short_time_dct"],
        *["hybrid", "cosine_packets", np.eye(4).tolist()],
    ],
    "update": ["ip", "ip2", "iss"],
    "w_init": [[[0, 1], [1, 0]], np.ones((3, 3)).tolist(), np.zeros((2, 2)).tolist()],
    "weight": [0.001, 0.999],
    "weighting": ["frobenius"],
    "whiten": ["arbitrary-variance", False],
    "whiten_solver": ["eigh"],
    "whitening": ["standard", "robust"],
    "whitening_lags": [1, 30, (2, 700)],
}
ALWAYS_SET = {"max_iter", "n_refits"}  # their defaults take long on data that fits no model

SOURCES = {
    "laplace": lambda rng, n: rng.laplace(size=n),
    "gaussian": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "coloured": lambda rng, n: signal.lfilter([1], [1, -0.95], rng.uniform(-1, 1, n)),
    "binary": lambda rng, n: rng.choice([-1.0, 1.0], n),
    "few values": lambda rng, n: rng.poisson(0.5, n),
    "sinusoid": lambda rng, n: np.sin(rng.uniform(0, 3) * np.arange(n) + 1),
    "periodic": lambda rng, n: np.resize(rng.integers(-2, 3, rng.integers(2, 9)), n),
    "ramp": lambda rng, n: np.linspace(-1, 1, n),
    "steps": lambda rng, n: rng.normal(size=4)[np.sort(rng.integers(4, size=n))],
    "burst": lambda rng, n: rng.normal(size=n) * (np.abs(np.arange(n) / n - rng.random()) < 0.2),
    "spikes": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.02),
    "one spike": lambda rng, n: np.arange(n) == rng.integers(n),
}
MIXINGS = {
    "random": lambda rng, shape: rng.normal(size=shape),
    "none": lambda rng, shape: np.eye(*shape),
    "integer": lambda rng, shape: rng.integers(-1, 2, shape),
    "collinear": lambda rng, shape: 1 + 1e-5 * rng.normal(size=shape),
    "odd units": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-6, 6, shape[1]),
}
MASKS = {
    "gap": lambda rng, n: np.abs(np.arange(n) / n - 0.5) > 0.1,
    "scattered": lambda rng, n: rng.random(n) < 0.8,
    "alternate": lambda rng, n: np.arange(n) % 2 == 0,
    "few": lambda rng, n: np.arange(n) >= n - 5,
}


def mostly(usual, *others):
    return st.sampled_from([usual] * len(others) + list(others))


class Data(NamedTuple):
    """A recipe for the arguments of `fit`, which Hypothesis can print and shrink."""

    n_rows: int
    n_channels: int
    sources: tuple[str, ...]
    mixing: str = "random"
    dtype: str = "float64"
    scale: float = 1
    offset: float = 0
    mask: str | None = None
    segment_rows: int | None = None
    seed: int = 0

    def build(self):
        rng, n = np.random.default_rng(self.seed), self.n_rows
        S = np.column_stack([SOURCES[kind](rng, n) for kind in self.sources]).astype(float)
        X = S @ MIXINGS[self.mixing](rng, (S.shape[1], self.n_channels)) + self.offset
        if self.dtype.startswith("complex"):
            X = X * np.exp(1j * rng.normal(size=self.n_channels)) + 1j * np.roll(X, 1, axis=0)
        if self.dtype in ("int16", "uint8", "float16"):
            X = np.clip(10 * X + 100, 0, 255)
        elif self.dtype == "bool":
            X = self.offset < X
        else:
            X, largest = X * self.scale, np.finfo(self.dtype).max / 1e6
            X = X * min(1, float(largest) / max(float(np.abs(X).max()), 1))
        X, rows = X.astype(self.dtype), {}
        if self.mask:
            rows["sample_mask"] = MASKS[self.mask](rng, n)
        if self.segment_rows:
            rows["segments"] = np.arange(n) // self.segment_rows
        X.flags.writeable = False
        return X, rows


@st.composite
def recordings(draw, cls):
    n_channels = draw(st.sampled_from([2, 3, 2, 3, 4, 6, 5, 1]))
    n_sources = max(n_channels + draw(mostly(0, -1, -2, 1)), 1)
    kinds = st.sampled_from(list(SOURCES))
    others = ["complex128", "complex64"] * 2 if getattr(cls, "_accepts_complex", False) else []
    return Data(
        draw(st.one_of(st.integers(100, 3000), st.integers(13, 99), st.integers(2, 12))),
        n_channels,
        draw(st.one_of(st.tuples(*[kinds] * n_sources), kinds.map(lambda one: (one,) * n_sources))),
        draw(st.sampled_from(list(MIXINGS))),
        draw(mostly("float64", *["float32"] * 3, "int16", "uint8", "float16", "bool", *others)),
        draw(mostly(1, 1e-13, 1e13, 1e-30, 1e30, 1e-120, 1e120)),
        draw(mostly(0, 0, 3, 1e6)),
        draw(mostly(None, None, *MASKS)),
        draw(mostly(None, None, None, 1, 2, 10, 300)),
        draw(st.integers(0, 999)),
    )


def accepted_values(cls, name):
    if (cls.__name__, name) == ("KSVD", "init"):
        return [np.eye(2).tolist(), np.ones((4, 3)).tolist()]
    rule = (SHARED_RULES | dict(getattr(cls, "_family_rules", {})) | dict(cls._rules)).get(name)
    return [value for value in VALUES[name] if rule is None or rule.accepts(value)]


@st.composite
def parameters(draw, cls):
    names = sorted(make(cls).get_params(deep=False))
    chosen = ALWAYS_SET.intersection(names) | draw(st.sets(st.sampled_from(names), max_size=4))
    return {name: draw(st.sampled_from(accepted_values(cls, name))) for name in sorted(chosen)}


@contextmanager
def only_our_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for category in DataWarning, IdentifiabilityWarning, ConvergenceWarning:
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", "Ignoring n_components")
        yield


def is_ours(error):
    """An error from compiled code also ends in one of our frames, but not at a `raise`."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return PACKAGE in Path(last.filename).parents and last.line.startswith("raise ValueError")


def succeeds(estimator, method, X, **rows):
    before = pickle.dumps(vars(estimator))
    try:
        getattr(estimator, method)(X, **rows)
    except ValueError as error:
        if not is_ours(error):
            raise
        assert pickle.dumps(vars(estimator)) == before, "the failed call left a trace"
        return False
    return hasattr(estimator, "components_")


def check_fitted(estimator, X, rows, is_streamed=False):
    for name, value in vars(estimator).items():
        if name.endswith("_") and np.asarray(value).dtype.kind in "fc":
            # An infinite interference is a prediction: that the pair cannot be separated.
            assert (~np.isnan(value) if name == "isr_" else np.isfinite(value)).all(), name
    count = estimator.n_components_
    S = estimator.transform(X)
    back = estimator.inverse_transform(S)
    assert (S.shape, back.shape) == ((len(X), count), X.shape)
    assert S.real.dtype == (np.float32 if X.real.dtype == np.float32 else np.float64)
    assert np.isfinite(S).all(), "transform"
    assert np.isfinite(back).all(), "inverse_transform"
    assert len(estimator.get_feature_names_out()) == count
    if not isinstance(estimator, Separator):
        return
    assert (
        estimator.components_.shape[-2:] == estimator.mixing_.shape[:-3:-1] == (count, X.shape[1])
    )
    assert np.isfinite(estimator.remove(X, [0])).all(), "remove"
    assert_array_equal(estimator.remove(X, []), X)
    if rows.get("sample_mask", np.ones(len(X))).sum() > 1:
        assert np.isfinite(estimator.score(X, **rows)), "score"

    is_standard = getattr(estimator, "whiten", "unit-variance") == "unit-variance"
    is_exact = X.dtype in (np.float64, np.complex128) and not is_streamed
    if isinstance(estimator, InstantaneousBSS) and is_standard and is_exact:
        if not estimator._withstands_glitches:  # which count for nothing in the scale
            assert_allclose(S[rows.get("sample_mask", slice(None))].var(axis=0), 1, rtol=0.01)
        if count == X.shape[1]:
            assert (np.abs(back - X) <= 1e-3 * np.abs(X).max(axis=0)).all(), "round trip"


def check_case(cls, parameters, data, then=None):
    """Fit. Then refit from there on other rows, or stream the rows in chunks of `then`."""
    estimator, (X, rows) = make(cls, **parameters), data.build()
    rows = rows if issubclass(cls, Separator) else {}
    with only_our_warnings():
        if isinstance(then, int):
            for part in np.split(np.arange(len(X)), [then, 2 * then, 3 * then]):
                chunk_rows = {name: values[part] for name, values in rows.items()}
                chunk_rows = {} if cls is skbss.EASI else chunk_rows
                if len(part) and succeeds(estimator, "partial_fit", X[part], **chunk_rows):
                    check_fitted(estimator, X[part], chunk_rows, is_streamed=True)
            return
        if succeeds(estimator, "fit", X, **rows):
            check_fitted(estimator, X, rows)
        if then is not None:
            X, rows = then._replace(n_channels=data.n_channels).build()
            if succeeds(estimator.set_params(warm_start=True), "fit", X, **rows):
                check_fitted(estimator, X, rows)


def cases(cls):
    then = [st.none()]
    if hasattr(make(cls), "warm_start"):
        then.append(recordings(cls))
    if hasattr(cls, "partial_fit"):
        then.append(st.sampled_from([1, 3, 40, 500]))
    return st.tuples(parameters(cls), recordings(cls), st.one_of(then))


@pytest.mark.parametrize("cls", EXPORTED)
def test_the_table_has_values_for_every_parameter(cls):
    for name in make(cls).get_params(deep=False):
        assert accepted_values(cls, name), name


@pytest.mark.parametrize("cls", EXPORTED)
@settings(suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_input_gives_a_finite_result_or_a_clear_error(cls, data):
    check_case(cls, *data.draw(cases(cls)))


@pytest.mark.parametrize("cls", EXPORTED)
@settings(suppress_health_check=list(HealthCheck), max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_a_second_fit_keeps_nothing_of_the_first(cls, data):
    first = make(cls, **data.draw(parameters(cls)))
    fresh = make(cls, **{name: 2 for name in ALWAYS_SET if hasattr(first, name)})
    X = Data(400, 2, ("laplace", "coloured")).build()[0]
    with only_our_warnings():
        succeeds(first, "fit", data.draw(recordings(cls)).build()[0])
        first.set_params(**fresh.get_params(deep=False)).fit(X)
        fresh.fit(X)
    assert vars(first).keys() == vars(fresh).keys()
    assert_array_equal(first.transform(X), fresh.transform(X))


NOISE = ("laplace",) * 3
ONCE_FAILED = {
    "far rows of no length": (
        skbss.AutoICA,
        {},
        Data(2359, 2, ("ramp",) * 3, "odd units", "bool", seed=900),
    ),
    "warm start in other units": (
        skbss.BARBI,
        {},
        Data(100, 3, NOISE, scale=1e-120),
        Data(100, 3, NOISE, scale=1e120),
    ),
    "filters overflow float32": (
        skbss.RoomBSS,
        {"frame_length": 7, "hop_length": 3, "max_iter": 2, "reference_mic": 1},
        Data(9, 3, ("coloured", "gaussian", "cauchy"), "collinear", "float32", 1e120, seed=9),
    ),
    "beams overflow float32": (
        skbss.GeometricBSS,
        {"max_iter": 5},
        Data(578, 2, ("periodic", "burst"), "collinear", "float32", 1e30, seed=581),
    ),
    "a free scale drifts": (
        skbss.AuxIVA,
        {"max_iter": 30},
        Data(1138, 3, ("gaussian", "one spike", "periodic"), dtype="float32", seed=26),
    ),
    "frames overlap too much": (
        skbss.DelayAndSum,
        {"frame_length": 4096, "hop_length": 1},
        Data(97, 6, NOISE),
    ),
    "far from white": (skbss.FastICA, {"whiten": False}, Data(57, 3, NOISE, scale=1e13)),
}


@pytest.mark.parametrize("case", ONCE_FAILED.values(), ids=ONCE_FAILED)
def test_cases_that_a_long_search_found(case):
    check_case(*case)
