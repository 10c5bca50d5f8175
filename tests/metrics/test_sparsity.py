import numpy as np
import pytest
from numpy.testing import assert_allclose

from skbss.metrics import shared_atoms, sparsity_index


@pytest.mark.parametrize("unit", [1, -1e-200, 1e200, 3j])
def test_the_index_is_the_root_of_the_number_of_equal_atoms(unit):
    assert_allclose(sparsity_index(unit * np.triu(np.ones((4, 4)))), np.sqrt([1, 2, 3, 4]))


def test_a_silent_signal_has_no_index():
    assert_allclose(sparsity_index([[0, 3], [0, 4]]), [np.nan, 1.4])


def test_shared_atoms_are_used_by_every_source():
    codes = np.array([[1, -2, 0], [0.1, 3, 4], [0, 0, 5], [6, 7, -8]])
    assert [shared_atoms(codes[:, :n]) for n in (2, 3)] == [3, 2]
    assert shared_atoms(codes, threshold=0.5) == 1
    with pytest.raises(ValueError, match="threshold"):
        shared_atoms(codes, threshold=-1)


@pytest.mark.parametrize("metric", [sparsity_index, shared_atoms])
@pytest.mark.parametrize(
    ("values", "message"), [([1, np.nan], "NaN"), ([], "empty"), (np.ones((2, 2, 2)), "first axis")]
)
def test_bad_input(metric, values, message):
    with pytest.raises(ValueError, match=message):
        metric(values)
