"""A Hypothesis strategy for signals in every shape, type, container and unit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

FEW = st.integers(1, 4)
WAVES = {
    "noise": lambda rng, n: rng.laplace(size=n),
    "silent": lambda rng, n: np.zeros(n),
    "constant": lambda rng, n: np.full(n, 0.1),
    "spike": lambda rng, n: 1.0 * (np.arange(n) == rng.integers(n)),
    "steps": lambda rng, n: rng.integers(-1, 2, n) * 1.0,
    "pause": lambda rng, n: rng.laplace(size=n) * (np.arange(n) > n / 2),
    "tone": lambda rng, n: np.sin(0.3 * np.arange(n)),
}
UNITS = {
    "f8": [1, 1e-13, 1e13, 1e-160, 1e160, 1e-316, 1e290],
    "f4": [1, 1e-25, 1e25, 1e-41],
    ">f4": [1],
    "f2": [1],
    "i2": [2, 30_000],
    "u1": [100],
    "?": [1],
}
CONTAINERS = {
    "array": np.asarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "list": np.ndarray.tolist,
    "DataFrame": lambda X: pd.DataFrame(X.astype(X.dtype.char)),
    "vector": lambda X: X[:, 0] if X.shape[1] == 1 else X,
    "Series": lambda X: pd.Series(X[:, 0].astype(X.dtype.char)) if X.shape[1] == 1 else X,
}


class Signals(NamedTuple):
    given: Any
    values: np.ndarray  # the same in double precision, with a column for each signal

    @property
    def dtype(self):
        """The type of real results."""
        return np.dtype("f4" if np.asarray(self.given).dtype.char in "fF" else "f8")

    @property
    def rounding(self):
        """A generous bound on the error of a linear map that keeps the energy."""
        share = 1e-4 if self.dtype == "f4" else 1e-9
        return share * np.abs(self.values).max() + 1e3 * np.finfo(self.dtype).smallest_subnormal


def near_one(values, axis=None):
    """Scale exactly, so that squares neither overflow nor underflow."""
    exponents = -np.frexp(np.abs(values).max(axis=axis))[1]
    real, imaginary = (np.ldexp(part, exponents) for part in (values.real, values.imag))
    return real + 1j * imaginary if np.iscomplexobj(values) else real


@st.composite
def signals(draw, n_samples, n_signals=FEW, allow_complex=False):
    """Draw read-only signals. Each size is an integer or a strategy."""
    n_samples, n_signals = (
        size if isinstance(size, int) else draw(size) for size in (n_samples, n_signals)
    )
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    waves = st.sampled_from(4 * ["noise"] + list(WAVES))
    X = np.column_stack([WAVES[draw(waves)](rng, n_samples) for _ in range(n_signals)])
    X += draw(st.sampled_from([0, 0, 0, 1e4]))
    dtype = draw(st.sampled_from(3 * ["f8"] + ["f4", *UNITS]))
    X *= draw(st.sampled_from(UNITS[dtype])) / max(np.abs(X).max(), 1)
    X = (np.abs(X) if dtype == "u1" else X).astype(dtype)
    if allow_complex and dtype in ("f4", "f8") and draw(st.booleans()):
        X = X + 1j * np.roll(X, 1, axis=0)
    X.flags.writeable = False
    given = CONTAINERS[draw(st.sampled_from(list(CONTAINERS)))](X)
    return Signals(given, X.astype(complex if np.iscomplexobj(X) else float))
