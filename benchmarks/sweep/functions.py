"""The metrics, the transforms and their inverses, the decompositions and KSVD."""

from functools import lru_cache, partial

import fast_bss_eval.numpy
import numpy as np
import pywt
from scipy import fft, signal, stats
from sklearn.decomposition import DictionaryLearning
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.preprocessing import FunctionTransformer

from skbss import KSVD, metrics, transforms
from skbss.datasets import load_speech

from .cases import Estimator, Function, Yardstick
from .floors import FFT, Factorization, Product

SIZES = ((3, 1_000), (3, 200_000), (3, 2_000_000), (20, 20_000), (128, 20_000))
SHORTER = ((3, 1_000), (3, 20_000), (3, 200_000), (20, 20_000), (128, 2_000))
SHORTEST = ((3, 1_000), (3, 10_000), (3, 100_000), (20, 5_000), (128, 1_000))
MATRICES = ((3, 3), (20, 20), (128, 128))
FRAME_LENGTH, ATOM_LENGTH, N_LEVELS, TAPS, N_STEPS = 1024, 128, 9, 512, 10
PACKETS = transforms.cosine_packet_dictionary(ATOM_LENGTH)
STFT = transforms.STFT(FRAME_LENGTH)
SCIPY_STFT = signal.ShortTimeFFT(STFT.taper, STFT.hop_length, 1)


def peer(name, call, most_values=np.inf):
    """Time a call of the same arguments, unless the first is too large for it."""
    return Yardstick(
        name, lambda data: partial(call, *data) if data[0].size <= most_values else None
    )


def products(rows, inner, columns, dtype="float64"):
    return [(1, Product(rows, inner, columns, dtype))]


def ffts(count, n_values, length=FRAME_LENGTH):
    """Return the floor of `count` passes of FFTs over some values."""
    return [(count, FFT(length, -(-n_values // length), "float64"))]


# Metrics


@lru_cache(5)
def separation(n_channels, n_samples):
    """Return sources, and estimates with leaks and artefacts."""
    rng = np.random.default_rng([n_channels, n_samples])
    references, artefacts = rng.laplace(size=(2, n_samples, n_channels))
    return references, references + 0.1 * np.roll(references, 1, axis=1) + 0.03 * artefacts


def matrices(n_channels, _):
    mixing = np.random.default_rng(n_channels).standard_normal((n_channels, n_channels))
    return np.linalg.inv(mixing) + 0.01, mixing


def estimates(*size):
    return separation(*size)[1:]


def unmixing_and_channels(n_channels, n_samples):
    return matrices(n_channels, n_samples)[0], *estimates(n_channels, n_samples)


def correlations(_, references, *others):
    return products(references.shape[1], *references.shape)


def gains(_, unmixing, mixing):
    return products(*unmixing.shape, len(mixing))


def lattice(_, references, estimates):
    """Return the floor of the cross-spectra, and of a block Schur recursion over the taps."""
    n = references.shape[1]
    return [
        *ffts(3, references.size, 4 * TAPS),
        (2 * TAPS, Product(n, n, n * TAPS, "float64")),
        (2 * TAPS, Factorization("inv", n)),
    ]


def fast_peer(name, most_sources=128, **options):
    def prepare(data):
        rows = [each.T.copy() for each in data]
        call = partial(getattr(fast_bss_eval.numpy, name), *rows, **options)
        return call if len(rows[0]) <= most_sources else None

    return Yardstick("fast_bss_eval", prepare)


METRICS = [
    Function("amari_distance", matrices, metrics.amari_distance, gains, sizes=MATRICES),
    Function("study_index", matrices, metrics.study_index, gains, sizes=MATRICES),
    Function(
        "cramer_rao_bound",
        lambda n_channels, _: (np.linspace(1, 3, n_channels), 1000),
        metrics.cramer_rao_bound,
        sizes=MATRICES,
    ),
    Function(
        "generalized_gaussian_information",
        lambda n_channels, _: (np.linspace(1, 3, n_channels),),
        metrics.generalized_gaussian_information,
        sizes=MATRICES,
    ),
    Function(
        "si_sdr", separation, metrics.si_sdr, peer=fast_peer("si_sdr", zero_mean=True), sizes=SIZES
    ),
    Function("match_sources", separation, metrics.match_sources, correlations, sizes=SIZES),
    Function(
        "sdr_scorer",
        separation,
        partial(metrics.sdr_scorer, FunctionTransformer()),
        peer=fast_peer("si_sdr", zero_mean=True),
        sizes=SIZES,
    ),
    Function(
        "spearman_matrix",
        separation,
        metrics.spearman_matrix,
        peer=peer("scipy.stats", stats.spearmanr),
        sizes=SIZES,
    ),
    Function(
        "bss_eval",
        separation,
        metrics.bss_eval,
        lattice,
        fast_peer("bss_eval_sources", most_sources=8),
        ((3, 2_000), (3, 200_000), (3, 2_000_000), (8, 20_000), (20, 50_000)),
    ),
    Function(
        "bss_eval, 1 tap",
        separation,
        partial(metrics.bss_eval, filter_length=1),
        peer=fast_peer("si_bss_eval_sources"),
        sizes=SIZES,
    ),
    Function(
        "mutual_information_reduction",
        unmixing_and_channels,
        metrics.mutual_information_reduction,
        lambda _, unmixing, X: products(*unmixing.shape, len(X)),
        sizes=SIZES,
        reason="sorts each channel and each component",
    ),
    Function(
        "sparsity_index",
        estimates,
        metrics.sparsity_index,
        peer=peer("numpy.linalg", lambda X: np.linalg.norm(X, 1, 0) / np.linalg.norm(X, 2, 0)),
        sizes=SIZES,
    ),
    Function("shared_atoms", estimates, metrics.shared_atoms, sizes=SIZES),
]


# Transforms


@lru_cache(8)
def voices(n_channels, n_samples):
    """Pan three voices into the channels, with faint noise."""
    rng = np.random.default_rng([n_channels, n_samples])
    speech = np.resize(load_speech().data[8_000:], (n_samples, 3))
    X = speech @ rng.standard_normal((3, n_channels))
    return (X + 1e-3 * X.std() * rng.standard_normal(X.shape),)


def synthesize(coefficients, expansion):
    return expansion.synthesize(coefficients)


def expanded(transform, *size):
    expansion = transform(*voices(*size))
    return expansion.coefficients, expansion


def both_ways(name, floor=None, inverse_floor=None, peers=(None, None), sizes=SIZES):
    """Describe a transform and its inverse. The floors take the recording."""
    transform, inverse_floor = getattr(transforms, name), inverse_floor or floor
    return [
        Function(name, voices, transform, floor and (lambda _, X: floor(X)), peers[0], sizes),
        Function(
            f"{name}, inverse",
            partial(expanded, transform),
            synthesize,
            floor and (lambda X, *_: inverse_floor(X)),
            peers[1],
            sizes,
        ),
    ]


def there_and_back(name, forward, inverse):
    """Return the peers of a transform and of its inverse."""
    backward = Yardstick(name, lambda data: partial(inverse, forward(data[1].synthesize().copy())))
    return peer(name, forward), backward


def passes(count, length=FRAME_LENGTH):
    return lambda X: ffts(count, X.size, length)


def packet_passes(X):
    return [each for level in range(10) for each in ffts(1, X.size, FRAME_LENGTH >> level)]


def layer_passes(count, X):
    """Return the floor of so many MDCTs, and as many cascades of a pair of 16-tap filters."""
    filters = (count * X.size / 2048, Product(2, 16, 2048, "float64"))
    return [*ffts(count, X.size, FRAME_LENGTH // 2), filters]


def packet_tree(X):
    tree = pywt.WaveletPacket(X, "sym8", "periodization", N_LEVELS, axis=0)
    tree.get_level(N_LEVELS)
    return tree


def spectra(*size):
    (X,) = voices(*size)
    return STFT.forward(X), len(X)


def scipy_inverse(data):
    bins, n_samples = data
    return partial(SCIPY_STFT.istft, bins.transpose(1, 0, 2).copy(), k1=n_samples)


PERIODIC = {"wavelet": "sym8", "mode": "periodization", "axis": 0}
TRANSFORMS = [
    *both_ways("identity"),
    *both_ways(
        "dct",
        peers=there_and_back(
            "scipy.fft", *(partial(each, norm="ortho", axis=0) for each in (fft.dct, fft.idct))
        ),
    ),
    *both_ways("mdct", passes(1, FRAME_LENGTH // 2)),
    *both_ways("short_time_dct", passes(4 / 3)),
    *both_ways("cosine_packets", packet_passes, sizes=SHORTER),
    *both_ways(
        "wavelets",
        peers=there_and_back(
            "pywt",
            partial(pywt.wavedec, level=N_LEVELS, **PERIODIC),
            partial(pywt.waverec, **PERIODIC),
        ),
    ),
    *both_ways(
        "best_basis",
        peers=there_and_back("pywt", packet_tree, lambda tree: tree.reconstruct(update=False)),
        sizes=SHORTER,
    ),
    *both_ways("hybrid", partial(layer_passes, 41), partial(layer_passes, 1), sizes=SHORTER),
    Function(
        "STFT",
        voices,
        STFT.forward,
        peer=peer("scipy.signal", partial(SCIPY_STFT.stft, axis=0)),
        sizes=SIZES,
    ),
    Function(
        "STFT, inverse",
        spectra,
        STFT.inverse,
        peer=Yardstick("scipy.signal", scipy_inverse),
        sizes=SIZES,
    ),
    Function("cut_frames", voices, transforms.cut_frames, sizes=SIZES),
]


# Decompositions


def frames(n_channels, n_samples):
    """Cut every channel into frames of unit norm."""
    cut = transforms.cut_frames(*voices(n_channels, n_samples), ATOM_LENGTH)
    return (cut / np.linalg.norm(cut, axis=1, keepdims=True),)


def searches(n_correlated, atoms=PACKETS):
    """Return the floor of correlating so many residuals with all the atoms."""
    return [(n_correlated / 128, Product(128, *atoms.T.shape))]


def scikit_learn_omp(data):
    gram, correlations = PACKETS @ PACKETS.T, PACKETS @ data[0].T
    call = partial(orthogonal_mp_gram, gram, correlations, n_nonzero_coefs=N_STEPS)
    return call if len(data[0]) < 1_500 else None


def planted(length, n_frames):
    """Sum three of twice as many atoms as a frame has samples."""
    rng = np.random.default_rng([length, n_frames])
    atoms = rng.standard_normal((2 * length, length))
    chosen = atoms[rng.integers(len(atoms), size=(n_frames, 3))]
    return np.vecmat(rng.standard_normal((n_frames, 3)), chosen)


def codings(count, fitted, X):
    return searches(count * fitted.max_atoms * len(X), fitted.components_)


def scikit_learn_dictionary(X):
    learner = DictionaryLearning(2 * X.shape[1], fit_algorithm="cd", max_iter=20, random_state=0)
    return partial(learner.fit, X) if X.size <= 20_000 else None


DECOMPOSITIONS = [
    Function(
        "matching_pursuit",
        frames,
        partial(transforms.matching_pursuit, dictionary=PACKETS, max_atoms=N_STEPS),
        lambda _, rows: searches(N_STEPS * len(rows)),
        sizes=SHORTER,
    ),
    Function(
        "orthogonal_matching_pursuit",
        frames,
        partial(transforms.orthogonal_matching_pursuit, dictionary=PACKETS, max_atoms=N_STEPS),
        lambda _, rows: searches(N_STEPS * len(rows)),
        Yardstick("scikit-learn", scikit_learn_omp),
        SHORTER,
    ),
    Function(
        "bess",
        frames,
        partial(transforms.bess, dictionary=PACKETS, max_error=0.03),
        lambda _, rows: searches(2 * len(rows)),
        sizes=((3, 200), (3, 1_000), (3, 10_000)),
        reason="solves a linear programme for each frame",
    ),
    Function(
        "decompose",
        voices,
        transforms.decompose,
        lambda result, X: [(len(result.coefficients) * X.shape[1] / 128, Product(128, 256, 2048))],
        sizes=SHORTEST,
    ),
    Function(
        "decompose, inverse",
        partial(expanded, transforms.decompose),
        synthesize,
        lambda _, coefficients, __: products(*coefficients.T.shape, 256),
        sizes=SHORTEST,
    ),
    Estimator(
        "KSVD",
        planted,
        lambda X: KSVD(2 * X.shape[1], max_atoms=3),
        lambda fitted, X: codings(fitted.n_iter_ + 1, fitted, X),
        partial(codings, 1),
        peer=Yardstick("scikit-learn", scikit_learn_dictionary),
        sizes=((3, 1_000), (20, 1_000), (20, 10_000), (128, 5_000)),
        reason="updates a QR factorisation for each frame, which outweighs a search of few atoms",
    ),
]

CASES = METRICS + TRANSFORMS + DECOMPOSITIONS
