"""The weighted covariance, the row updates and the alignment rules, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skbss._engines.convolutive.alignment import ALIGNMENTS, align, join_bands, reorder
from skbss._engines.convolutive.covariance import (
    cross_products,
    power_coefficients,
    weighted_covariances,
)
from skbss._engines.convolutive.rows import UPDATES, update_rows


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def surrogate(unmixing, covariances):
    powers = np.einsum("fia,fiab,fib->f", unmixing, covariances, unmixing.conj()).real
    return powers - np.linalg.slogdet(unmixing @ unmixing.conj().mT)[1]


def random_rows(seed, n_rows, size):
    rng = np.random.default_rng(seed)
    roots = complex_normal(rng, 20, n_rows, size, size + 1)
    return complex_normal(rng, 20, n_rows, size), roots @ roots.conj().mT


@given(st.integers(0, 2**16), st.integers(1, 5), st.booleans())
def test_products_give_covariances_and_powers(seed, size, per_bin):
    rng = np.random.default_rng(seed)
    spectra, rows = complex_normal(rng, 4, size, 30), complex_normal(rng, 4, 3, size)
    weights = rng.random((4, 3, 30) if per_bin else (3, 30))
    products = cross_products(spectra)
    expected = (spectra[:, None] * weights[..., None, :]) @ spectra[:, None].conj().mT
    assert_allclose(weighted_covariances(products, weights), expected, atol=1e-10)
    assert_allclose(power_coefficients(rows) @ products, np.abs(rows @ spectra) ** 2, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 3), (5, 5), (1, 3), (2, 4), (3, 4)])
@pytest.mark.parametrize("update", UPDATES)
def test_the_surrogate_falls_to_a_stationary_point(update, shape):
    unmixing, covariances = random_rows(0, *shape)
    for _ in range(300):
        before, unmixing = unmixing, update_rows(unmixing, covariances, update)
        assert (surrogate(unmixing, covariances) <= surrogate(before, covariances) + 1e-9).all()
    gradient = np.vecmat(unmixing.conj(), covariances) - np.linalg.pinv(unmixing).conj().mT
    assert np.median(np.abs(gradient).max(axis=(1, 2))) < 1e-3


def test_ip2_solves_two_sources_in_one_step():
    start, covariances = random_rows(1, 2, 2)
    solved, iterated = update_rows(start, covariances, "ip2"), start
    for _ in range(2000):
        iterated = update_rows(iterated, covariances, "ip")
    assert_allclose(surrogate(solved, covariances), surrogate(iterated, covariances), atol=1e-4)


def separated_bins(rng, n_sources):
    """Sources with their own envelopes and delays, in 513 bins."""
    levels = np.exp(rng.standard_normal((n_sources, 200)))
    delays = np.outer(np.arange(n_sources + 1), np.linspace(-0.9, 0.9, n_sources))
    mixing = np.exp(-1j * np.linspace(0, np.pi, 513)[:, None, None] * delays)
    return (levels * complex_normal(rng, 513, n_sources, 200)).astype(np.complex64), mixing


def share_in_one_order(outputs, mixing, shuffle, rule):
    order = align(reorder(outputs, shuffle), reorder(mixing.mT, shuffle).mT, rule)
    return np.unique(reorder(shuffle, order), axis=0, return_counts=True)[1].max() / len(order)


@pytest.mark.parametrize("n_sources", [2, 3, 6])
@pytest.mark.parametrize("rule", ALIGNMENTS)
def test_each_rule_undoes_a_shuffle(rule, n_sources):
    rng = np.random.default_rng(0)
    outputs, mixing = separated_bins(rng, n_sources)
    shuffle = rng.random((len(outputs), n_sources)).argsort(axis=1)
    assert share_in_one_order(outputs, mixing, shuffle, rule) > 0.97


def test_the_harmonics_of_a_note_are_joined_across_unrelated_bands():
    rng = np.random.default_rng(0)
    notes = np.arange(128) // 16 % 3
    levels = np.exp(rng.standard_normal((3, 2, 60)))[notes]
    outputs = (levels * complex_normal(rng, 128, 2, 60)).astype(np.complex64)
    shuffle = np.tile([0, 1], (128, 1))
    shuffle[16:48] = 1, 0
    firsts = reorder(shuffle, join_bands(reorder(outputs, shuffle)))[:, 0]
    assert [np.ptp(firsts[notes == note]) for note in range(3)] == [0, 0, 0]


@pytest.mark.parametrize("rule", ["continuity", "direction"])
def test_spatial_rules_need_no_envelopes(rule):
    rng = np.random.default_rng(0)
    outputs, mixing = separated_bins(rng, 3)
    steady = complex_normal(rng, *outputs.shape).astype(np.complex64)
    shuffle = rng.random((len(outputs), 3)).argsort(axis=1)
    assert share_in_one_order(steady, mixing, shuffle, rule) > 0.9
