"""Print skbss beside its peers: time ratio, accuracy and peak memory.

    python -m benchmarks.peers [--only WORD] [--seeds N] [--csv FILE]

Each seed gives a new problem (for the EEG, a new start for the peer), and the two programs take
turns on it. Figures are medians over the seeds.
"""

from functools import partial

import fast_bss_eval
import mne
import numpy as np
import picard
from pyriemann.geometry.ajd import rjd
from sklearn import decomposition

import skbss
from skbss import metrics

from . import problems
from .side_by_side import Row, main

N_LAGS = 100
PROBLEMS = {
    "Laplace 32 × 200,000": partial(problems.laplace, 32, 200_000),
    "Laplace 64 × 300,000": partial(problems.laplace, 64, 300_000),
    "Laplace 4 × 2,000": partial(problems.laplace, 4, 2000),
    "speech 8 × 50,000": partial(problems.speech, 8),
    "noisy speech 8 × 50,000": partial(problems.speech, 8, snr_db=40),
    "speech 4 × 50,000": partial(problems.speech, 4),
    "EEG 64 × 19,920": lambda seed: problems.eeg(),
}
LARGE, LARGER, SMALL, SPEECH, NOISY_SPEECH, FOUR_TALKERS, EEG = PROBLEMS
# The speech study times the rest.
WITHOUT_A_PEER = """
    BARBI BGSEP BlockEFICA ERBM EBM EFICA COMBI MultiCOMBI MutualInformationICA WASOBI
    HeraultJutten ComplexFastICA EASI JADE GEVD
""".split()  # noqa: SIM905


def ours(estimator):
    return lambda problem, seed: lambda: estimator.fit(problem.X).components_


def scikit_learn(problem, seed, dtype=float, **options):
    X = problem.X.astype(dtype)
    return lambda: decomposition.FastICA(random_state=seed, **options).fit(X).components_


def python_picard(problem, seed, **options):
    def run():
        whitening, W, _ = picard.picard(problem.X.T, max_iter=2000, random_state=seed, **options)
        return W @ whitening

    return run


def _whiten(X):
    centred = X - X.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(X))
    whitening = (axes / np.sqrt(variances)).T[::-1]
    return centred @ whitening.T, whitening


def mne_infomax(problem, seed, extended):
    white, whitening = _whiten(problem.X)
    options = {"extended": extended, "rng": seed, "verbose": "error"}
    return lambda: mne.preprocessing.infomax(white, **options) @ whitening


def _lagged(Y):
    matrices = np.stack([Y[lag:].T @ Y[:-lag] / (len(Y) - lag) for lag in range(1, N_LAGS + 1)])
    return (matrices + matrices.mT) / 2


def pyriemann_rjd(problem, seed):
    white, whitening = _whiten(problem.X)
    matrices = _lagged(white)
    return lambda: rjd(matrices)[0].T @ whitening


def _estimates(problem):
    noise = np.random.default_rng(0).standard_normal(problem.X.shape)
    return problem.sources + 0.1 * problem.X + 0.05 * noise


def our_bss_eval(problem, seed):
    estimates = _estimates(problem)
    return lambda: metrics.bss_eval(problem.sources, estimates).sdr


def peer_bss_eval(problem, seed):
    references, estimates = problem.sources.T.copy(), _estimates(problem).T.copy()
    return lambda: fast_bss_eval.bss_eval_sources(references, estimates)[0]


def off_diagonal(unmixing, problem):
    matrices = _lagged((problem.X - problem.X.mean(axis=0)) @ unmixing.T)
    return "criterion", np.sum(matrices**2) - np.sum(np.einsum("kii->ki", matrices) ** 2)


def mean_sdr(sdr, problem):
    return "SDR, dB", sdr.mean()


def rows():
    fastica = ours(skbss.FastICA())
    for problem in (LARGE, LARGER, SPEECH, SMALL):
        yield Row("FastICA", "scikit-learn", problem, fastica, scikit_learn)
    yield Row("FastICA", "scikit-learn", EEG, fastica, partial(scikit_learn, max_iter=5000))
    fastest = partial(scikit_learn, dtype=np.float32, whiten_solver="eigh")
    for problem in (LARGE, LARGER):
        yield Row("FastICA", "scikit-learn (eigh, float32)", problem, fastica, fastest)
    for name, on in [("Picard", True), ("Picard (icaML)", False)]:
        options = {"ortho": on, "extended": on}
        contender, peer = ours(skbss.Picard(**options)), partial(python_picard, **options)
        for problem in (LARGE, EEG):
            yield Row(name, "python-picard", problem, contender, peer)
    for name, extended in [("Infomax", True), ("Infomax (plain)", False)]:
        contender = ours(skbss.Infomax(extended=extended))
        yield Row(name, "MNE", SPEECH, contender, partial(mne_infomax, extended=extended))
    sobi = ours(skbss.SOBI(lags=N_LAGS))
    yield Row("SOBI", "pyRiemann", EEG, sobi, pyriemann_rjd, off_diagonal, most_seeds=1)
    yield Row("bss_eval", "fast_bss_eval", FOUR_TALKERS, our_bss_eval, peer_bss_eval, mean_sdr)
    for name in ("AutoICA", "TimeFrequencyICA"):
        for problem in (SPEECH, NOISY_SPEECH):
            contender = ours(getattr(skbss, name)())
            yield Row(name, "scikit-learn's FastICA", problem, contender, scikit_learn)
    patient = partial(scikit_learn, max_iter=5000)
    yield Row("AutoICA", "scikit-learn's FastICA", EEG, ours(skbss.AutoICA()), patient)
    for name in WITHOUT_A_PEER:
        yield Row(
            name, "scikit-learn's FastICA", SPEECH, ours(getattr(skbss, name)()), scikit_learn
        )


if __name__ == "__main__":
    main(__doc__, rows(), PROBLEMS)
