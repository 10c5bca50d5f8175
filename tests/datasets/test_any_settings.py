"""Every generator, on sources of any shape, type and unit."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skbss.datasets import make_mixture, make_room_mixture, make_sources
from skbss.datasets._generators import _KINDS
from tests.signals import signals

seeds = st.integers(0, 2**32 - 1)
random_states = seeds | seeds.map(np.random.default_rng) | seeds.map(np.random.RandomState)


@given(st.integers(2, 99), st.lists(st.sampled_from(list(_KINDS)), min_size=1), random_states)
def test_sources_are_standardised(n_samples, kinds, random_state):
    S = make_sources(np.int8(n_samples), kind=kinds, random_state=random_state)
    assert S.shape == (n_samples, len(kinds))
    assert_allclose(S.mean(axis=0), 0, atol=1e-9)
    assert_allclose(S.std(axis=0), 1)


@given(
    signals(st.integers(200, 300), st.integers(2, 4), allow_complex=True),
    st.none() | st.integers(2, 6),
    st.sampled_from([None, -100, 0, 30, np.inf]),
    st.sampled_from([None, 1, 1e6]),
    seeds,
)
def test_mixtures(S, n_channels, snr_db, condition_number, seed):
    options = {"n_channels": n_channels, "condition_number": condition_number, "snr_db": snr_db}
    X, mixing = make_mixture(S.given, **options, random_state=seed)
    if condition_number:
        assert np.linalg.cond(mixing) == pytest.approx(condition_number)
    clean = S.values @ mixing.T
    noise, signal = (np.hypot.reduce(np.abs(e).ravel()) for e in (X - clean, clean - clean.mean(0)))
    expected = 0 if snr_db is None else signal * 10 ** (-snr_db / 20)
    assert noise == pytest.approx(expected, rel=0.25, abs=S.rounding)


@given(
    signals(st.integers(4, 100), st.integers(1, 3)),
    st.fixed_dictionaries(
        {
            "sfreq": st.sampled_from([1e-3, 100, 8000]),
            "reverberation_time": st.sampled_from([0, 1e-320, 1e-3, 0.05]),
            "distance": st.sampled_from([0.01, 1, 1.5]),
            "room_size": st.sampled_from([(6, 5, 3), [4, 4, 0.1], (1e4, 1e4, 1e4)]),
            "mic_positions": st.sampled_from([None, [0], [[0, 0], [0.3, 0.5]]]),
        }
    ),
)
def test_rooms(S, options):
    X, images = make_room_mixture(S.given, **options)
    assert np.isfinite(X).all()
    assert_allclose(X, images.sum(axis=1))
    assert not images[:, ~S.values.any(axis=0)].any()
    if options["mic_positions"] == [0] and not options["reverberation_time"]:
        assert_allclose(images[..., 0], S.values, rtol=1e-3, atol=1e4 * S.rounding)


ROOM = partial(make_room_mixture, np.ones((1000, 2)))


@pytest.mark.parametrize(
    "call",
    [
        partial(make_sources, 10**12),
        partial(make_sources, 10, 10**12),
        partial(make_mixture, np.ones(1000), n_channels=10**9),
        partial(ROOM, sfreq=1e12),
        partial(ROOM, mic_positions=[0, 1e9], reverberation_time=0),
        partial(ROOM, mic_positions=np.zeros(10**6)),
        partial(ROOM, room_size=(1e5, 1e5, 1e-6)),
    ],
)
def test_sizes_that_would_exhaust_the_memory_are_refused(call):
    with pytest.raises(ValueError, match=r"limit(ed)? (is|to) [\d,]+"):
        call()
