import numpy as np
import pytest
from sklearn.decomposition import PCA

from skbss import EFICA, FastICA
from tests.helpers import mix, rich_sources


def noisy(n_sources, n_samples, seed, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.laplace(size=(n_samples, n_sources)) @ rng.standard_normal((n_sources, 12))
    return X + noise * rng.standard_normal(X.shape)


@pytest.mark.parametrize("n_sources", [1, 3, 6, 10])
@pytest.mark.parametrize("scale", [1e-13, 1])
def test_mle_counts_the_sources_among_noisy_channels(n_sources, scale):
    for seed in range(5):
        X = scale * noisy(n_sources, 5000, seed)
        assert EFICA("mle").fit(X).n_components_ == n_sources
        referenced = X - X.mean(axis=1, keepdims=True)
        assert n_sources > 9 or EFICA("mle").fit(referenced).n_components_ == n_sources


@pytest.mark.filterwarnings("ignore")
def test_mle_is_minkas_rule_in_borderline_cases():
    for seed in range(20):
        X = noisy(6, 60, seed, noise=2.5)
        assert FastICA("mle").fit(X).n_components_ == PCA("mle").fit(X).n_components_


def test_mle_drops_no_source_of_a_mixture_without_noise():
    assert FastICA("mle").fit(mix(rich_sources())).n_components_ == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 0.999999])
def test_a_fraction_keeps_that_share_of_the_variance(share):
    X = noisy(6, 3000, 0)
    ica = FastICA(share).fit(X)
    assert ica.n_components_ == PCA(share).fit(X).n_components_
    assert ica.explained_variance_ratio_.sum() >= share


@pytest.mark.parametrize("value", [0.0, 1.0, 2.5, "auto", True])
def test_ambiguous_counts_are_refused(value):
    with pytest.raises(ValueError, match="n_components"):
        FastICA(value).fit(mix(rich_sources()))
