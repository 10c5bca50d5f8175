"""Hypothesis strategies for any estimator's parameters and data."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy import signal

import skbss
from skbss._core.parameters import SHARED_RULES
from tests.adapters import make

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
