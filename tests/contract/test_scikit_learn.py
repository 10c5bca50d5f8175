import pytest
from sklearn.utils import estimator_checks

from tests.helpers import ALL_ESTIMATORS

# The checks fit a few rows of noise, about which the estimators rightly warn.
pytestmark = pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::skbss.exceptions.DataWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
# On the checks' few rows, these fit no filter that reaches to another row.
UNSEEN = {"FastMNMF", "NguyenThiJutten", "YellinWeinstein"}


def expected_failures(estimator):
    failures = {}
    if getattr(estimator, "_accepts_complex", False):
        failures["check_complex_data"] = "it has a complex form"
    if getattr(estimator, "_reads_neighbours", False) and type(estimator).__name__ not in UNSEEN:
        for check in "check_methods_sample_order_invariance", "check_methods_subset_invariance":
            failures[check] = "its transform reads neighbouring rows"
    return failures


@estimator_checks.parametrize_with_checks(ALL_ESTIMATORS, expected_failed_checks=expected_failures)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("estimator", ALL_ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_names_and_output(estimator, check):
    check(type(estimator).__name__, estimator)
