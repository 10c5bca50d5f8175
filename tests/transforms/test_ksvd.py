import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_sparse_coded_signal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from skbss import KSVD
from skbss.datasets import load_speech
from skbss.transforms import cut_frames, decompose, orthogonal_matching_pursuit
from skbss.transforms._learning import update_atoms


def planted(seed=0):
    options = {"n_components": 50, "n_features": 20, "n_nonzero_coefs": 3, "random_state": seed}
    X, atoms, _ = make_sparse_coded_signal(1500, **options)
    return X, atoms


def test_a_planted_dictionary_is_recovered():
    found = []
    for seed in range(5, 8):
        X, atoms = planted(seed)
        learned = KSVD(50, max_atoms=3).fit(X).components_
        assert_allclose(np.linalg.norm(learned, axis=1), 1)
        found.append(np.abs(atoms @ learned.T).max(axis=1) > 0.99)
    assert np.mean(found) > 0.8


def test_the_pass_over_the_atoms_lowers_the_error():
    X, atoms = planted()[0], planted(1)[1].copy()
    codes = sparse.csc_array(orthogonal_matching_pursuit(X, atoms, max_atoms=3))
    residual = X - codes @ atoms
    for _ in range(3):
        before = np.linalg.norm(residual)
        update_atoms(atoms, codes, residual)
        assert np.linalg.norm(residual) < before
        assert_allclose(residual, X - codes @ atoms, atol=1e-12)


def test_learned_atoms_code_a_voice_more_sparsely_than_cosine_packets():
    voice = load_speech().data[16_000:24_000, 0]
    frames = cut_frames(voice, 32)
    ksvd = KSVD().fit(frames)
    learned, fixed = decompose(voice, ksvd), decompose(voice, frame_length=32)
    assert len(learned.coefficients) < 0.8 * len(fixed.coefficients)
    errors = np.linalg.norm(frames - ksvd.inverse_transform(ksvd.transform(frames)), axis=1)
    assert (errors <= 0.1 * np.linalg.norm(frames, axis=1)).all()


def test_silent_frames_and_units_change_nothing():
    X = planted()[0][:200]
    padded = np.vstack([np.zeros((30, 20)), X * 2.0**-600])
    fits = [KSVD(10, max_atoms=2).fit(frames).components_ for frames in (X, padded)]
    assert_allclose(*fits, atol=1e-8)


def test_the_true_dictionary_is_kept_and_not_changed():
    X, atoms = planted()
    init = atoms.copy()
    ksvd = KSVD(init=init, max_atoms=3).fit(X)
    assert_array_equal(init, atoms)
    assert np.vecdot(ksvd.components_, atoms).min() > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_a_copy_of_an_atom_is_replaced(seed):
    X, atoms = planted(seed)
    learned = KSVD(init=np.vstack([atoms[:-1], atoms[0]]), max_atoms=3).fit(X).components_
    assert np.abs(learned @ atoms[-1]).max() > 0.99


def test_refused_column_names_leave_it_unfitted():
    ksvd = KSVD()
    with pytest.raises(TypeError, match="string names"):
        ksvd.fit(pd.DataFrame(np.eye(2), columns=["a", 1]))
    with pytest.raises(NotFittedError):
        ksvd.transform(np.eye(2))


def test_too_few_passes_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ksvd = KSVD(50, max_atoms=3, max_iter=2).fit(planted()[0])
    assert (ksvd.n_iter_, ksvd.converged_, len(ksvd.convergence_)) == (2, False, 2)


@pytest.mark.parametrize(
    ("ksvd", "X", "message"),
    [
        (KSVD(), np.zeros((5, 4)), "all zeros"),
        (KSVD(), np.ones((2, 5000)), "too long"),
        (KSVD(10**6), np.eye(4), "at most"),
        (KSVD(relative_error=1), np.eye(4), "relative_error"),
        (KSVD(3, init=np.eye(4)), np.eye(4), r"shape \(3, 4\)"),
        (KSVD(init=2 * np.eye(4)), np.eye(4), "unit norm"),
    ],
)
def test_bad_input(ksvd, X, message):
    with pytest.raises(ValueError, match=message):
        ksvd.fit(X)
    with pytest.raises(NotFittedError):
        decompose(X, ksvd)
