import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from sklearn.exceptions import NotFittedError

from skbss import EFICA, FOBI, SOBI, FastICA, plotting
from skbss.model_selection import compare
from tests.helpers import mix, mixing_matrix, rich_sources

NAMES = [r"$\nonsense{$", "_hidden", "<b>5% & 007</b>"]
OF_SIGNALS = [plotting.plot_sources, plotting.plot_spectra, plotting.plot_spectrograms]


def drawn_texts(ax):
    ax.figure.canvas.draw()
    texts = [*ax.get_yticklabels(), *(ax.get_legend().texts if ax.get_legend() else [])]
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("plot", OF_SIGNALS)
def test_column_names_stay_text_on_the_given_axes(plot):
    ax = plt.subplots(1, 2)[1][1]
    artists = plot(pd.DataFrame(rich_sources(), columns=NAMES), sfreq=100, ax=ax)
    assert [artist.axes for artist in artists] == [ax] * 3
    assert drawn_texts(ax)[-3:] == NAMES
    assert len(plt.get_fignums()) == 1


@pytest.mark.parametrize("plot", OF_SIGNALS)
@pytest.mark.parametrize(
    "S",
    [
        np.arange(50, dtype="h") * 600,
        np.eye(2),
        np.column_stack([np.zeros(999), np.arange(999) * 1e-20]).astype("f"),
        np.exp(0.3j * np.arange(500))[:, None],
    ],
)
def test_odd_signals_draw(plot, S):
    artists = plot(S)
    artists[0].figure.canvas.draw()
    assert len(artists) == S.size // len(S)


@pytest.mark.parametrize("plot", OF_SIGNALS)
def test_bad_signals(plot):
    S = rich_sources()
    for arguments, cause in [
        ({"S": S.T}, "transposed"),
        ({"S": S + np.inf}, "infinity"),
        ({"S": S, "sfreq": 0}, "sfreq"),
        ({"S": S, "names": ["a"]}, "names"),
    ]:
        with pytest.raises(ValueError, match=cause):
            plot(**arguments)
    assert not plt.get_fignums()


def test_a_long_trace_keeps_its_spikes_and_gaps_in_few_points():
    S = np.zeros(10**6)
    S[123_457], S[500_000:600_000] = 1, np.nan
    time, height = plotting.plot_sources(S, sfreq=1000)[0].get_data()
    assert len(time) <= 3000
    assert time[np.nanargmax(height)] == pytest.approx(123.457, abs=0.7)
    assert np.isnan(height).mean() == pytest.approx(0.1, abs=0.01)


def test_spectra_are_welchs():
    S = rich_sources()
    frequencies, levels = plotting.plot_spectra(S, sfreq=200, frame_length=256)[1].get_data()
    expected = signal.welch(S[:, 1], 200, nperseg=256, detrend=False)
    assert_allclose(frequencies, expected[0])
    assert_allclose(levels, 10 * np.log10(expected[1]), atol=0.1)


def test_a_spectrogram_shows_a_tone_when_and_where_it_is():
    tone = np.sin(2 * np.pi * 0.125 * np.arange(800_000)) * (np.arange(800_000) > 600_000)
    image = np.asarray(plotting.plot_spectrograms(tone)[0].get_array())
    assert image.shape == (257, 1500)
    assert image[:, -1].argmax() == 64
    assert (image[64] > -3).mean() == pytest.approx(0.25, abs=0.01)


def test_mixing_and_gain():
    ica = FastICA().fit(pd.DataFrame(mix(rich_sources()), columns=NAMES))
    image = plotting.plot_mixing(ica)
    assert drawn_texts(image.axes) == NAMES
    assert_allclose(image.get_array(), ica.mixing_ / ica.mixing_.max(axis=0))
    gains = plotting.plot_gain(ica, mixing_matrix(3)).get_array()
    assert_allclose(gains.diagonal(), 0)
    assert gains[~np.eye(3, dtype=bool)].max() < -15
    with pytest.raises(ValueError, match="shape"):
        plotting.plot_gain(ica, np.eye(4))


def test_convergence():
    X = mix(rich_sources())
    sobi = SOBI().fit(X)
    assert_allclose(plotting.plot_convergence(sobi).get_ydata(), sobi.convergence_)
    with pytest.raises(ValueError, match="FOBI has no convergence_"):
        plotting.plot_convergence(FOBI().fit(X))
    with pytest.raises(NotFittedError):
        plotting.plot_convergence(SOBI())


def test_the_best_of_a_comparison_is_darkest_and_a_failure_blank():
    S, estimators = rich_sources(), dict(zip(NAMES, [EFICA(), FOBI(), EFICA(tol=-1)], strict=True))
    table = compare(estimators, mix(S), S, mixing_matrix(3), verbose=False)
    image = plotting.plot_comparison(table, columns=["sdr", "study_index"])
    assert image.get_array().tolist() == [[0.75, 0.75], [0.25, 0.25], [None, None]]
    assert drawn_texts(image.axes) == NAMES
    assert plotting.plot_comparison(table).get_array().shape == (3, 8)
