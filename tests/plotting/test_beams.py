import numpy as np
import pytest

from skbss import LCMV
from skbss.plotting import plot_beam_pattern

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture(scope="module")
def beams():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    return LCMV([0, 0.04, 0.08], [40, 110], 8000, nulls=True).fit(X)


def test_the_pattern_shows_the_look_direction_and_the_null(beams):
    ax = Figure().subplots()
    mesh = plot_beam_pattern(beams, 1, ax=ax)
    decibels = np.asarray(mesh.get_array())
    assert mesh.axes is ax
    assert np.abs(decibels[:, 110]).max() < 1e-6
    assert decibels[len(decibels) // 4 :, 40].max() < -100


def test_bad_arguments_are_refused(beams):
    with pytest.raises(ValueError, match="component"):
        plot_beam_pattern(beams, 2)
    with pytest.raises(ValueError, match="azimuths"):
        plot_beam_pattern(beams, directions=[[0, 10]])
