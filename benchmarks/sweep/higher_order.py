"""The higher-order estimators."""

from sklearn import decomposition

from .cases import Yardstick
from .instantaneous import case, non_gaussian

SCIKIT_LEARN = Yardstick(
    "scikit-learn", lambda X: lambda: decomposition.FastICA(random_state=0).fit(X)
)
CASES = [
    case("FastICA", non_gaussian, peer=SCIKIT_LEARN, throughout=True),
    case("EFICA", non_gaussian),
]
