"""The thirty programs of the speech study, as estimators."""

from sklearn.base import BaseEstimator

from .. import higher_order as higher
from .. import second_order as second
from ..hybrid import COMBI


def speech_study_estimators() -> dict[str, BaseEstimator]:
    """Return an estimator for each program of a study of thirty MATLAB ICA programs on speech.

    No source could be found for four of them. These are nearest equivalents, not reproductions:

    ============== ========================================================
    Name           Stand-in
    ============== ========================================================
    ``sfanalICA``  :class:`~skbss.ComonICA`
    ``fastICater`` :class:`~skbss.FastICA` with its default tanh
    ``JADEOP``     :class:`~skbss.JADE` with the reduced eigenmatrix set
    ``QJADE``      :class:`~skbss.JADE` with a non-orthogonal diagonaliser
    ============== ========================================================

    ``SUT`` can only whiten real data. ``RADICAL`` smooths with 30 copies of each sample, and takes
    longer than all the others together.

    Returns
    -------
    dict of str to estimator
        New, unfitted estimators, under the study's names and in its order.

    See Also
    --------
    compare : Fits and scores them.

    Examples
    --------
    >>> from skbss.model_selection import speech_study_estimators
    >>> estimators = speech_study_estimators()
    >>> len(estimators), estimators["icaML"]
    (30, Picard(extended=False, ortho=False))
    """
    return {
        "icaMS": second.MolgedeySchuster(),
        "icaML": higher.Picard(ortho=False, extended=False),
        "FBSS": higher.ERBM(),
        "EGLD": higher.EGLD(),
        "infomax": higher.Infomax(extended=False),
        "flexICA": higher.FlexICA(),
        "sfanalICA": higher.ComonICA(),
        "ICA_EBM": higher.EBM(),
        "SUT": second.SUT(),
        "A-CMN": higher.ACMN(),
        "acsobiro": second.SOBI(weighting="frobenius", whitening="robust", whitening_lags=1),
        "AMUSE": second.AMUSE(),
        "RADICAL": higher.RADICAL(n_copies=30),
        "fast_RADICAL": higher.RADICAL(n_copies=1),
        "EFICA": higher.EFICA(),
        "BEFICA": higher.BlockEFICA(),
        "ERICA": higher.ERICA(),
        "OGWE": higher.OGWE(),
        "COMBI": COMBI(),
        "fastICA": higher.FastICA(algorithm="deflation", fun="cube"),
        "fastICater": higher.FastICA(),
        "FOBI": higher.FOBI(),
        "JADE": higher.JADE(),
        "JADEOP": higher.JADE(n_matrices="components"),
        "QJADE": higher.JADE(diagonalizer="uwedge"),
        "evd": second.EVD2(),
        "evd24": second.EVD24(),
        "SONS": second.SONS(),
        "SOBI": second.SOBI(lags=4, weighting="frobenius"),
        "pearson_ICA": higher.PearsonICA(),
    }
