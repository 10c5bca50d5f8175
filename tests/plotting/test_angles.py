import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from skbss import HoughBSS
from skbss.plotting._angles import plot_angles, plot_scatter
from tests.sparse.notes import notes, pan

ANGLES = [0, 45, 110]
X = notes(n_samples=20_000) @ pan(*ANGLES).T


def test_the_peaks_and_the_lines_are_at_the_sources():
    histogram, lines = plot_angles(X + 5, HoughBSS().fit(X))
    shares, edges, _ = histogram.get_data()
    assert sorted(edges[np.argsort(shares)[-3:]] + 0.5) == ANGLES
    assert shares.sum() == pytest.approx(1)
    assert_allclose(sorted(line.get_xdata()[0] for line in lines), ANGLES, atol=0.3)


def test_the_scatter_is_bounded_and_its_lines_follow_the_mixing():
    model = HoughBSS().fit(X)
    points, lines = plot_scatter(X, model, channels=(1, 0))
    assert len(points.get_offsets()) == 10_000
    for line, (left, right) in zip(lines, model.mixing_.T, strict=True):
        assert line.get_xydata()[0] @ [left, -right] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("plot", [plot_angles, plot_scatter])
def test_column_names_stay_text_on_the_given_axes(plot):
    ax = plt.subplots(1, 2)[1][1]
    artist, lines = plot(pd.DataFrame(X[:50], columns=[r"$\nonsense{$", "R"]), ax=ax)
    ax.figure.canvas.draw()
    assert (artist.axes, lines) == (ax, [])
    assert r"$\nonsense{$" in ax.get_xlabel()


@pytest.mark.parametrize("plot", [plot_angles, plot_scatter])
def test_silence_is_drawn_and_bad_arguments_are_named(plot):
    plot(np.zeros((10, 2)))[0].figure.canvas.draw()
    for channels in (0, 0), (0, 2), 1, ("a", "b"):
        with pytest.raises(ValueError, match="two different columns"):
            plot(X, channels=channels)
    with pytest.raises(NotFittedError):
        plot(X, HoughBSS())
    with pytest.raises(ValueError, match=r"mixing_ of shape \(3, n_components\)"):
        plot(X[:, [0, 1, 1]], HoughBSS().fit(X))
