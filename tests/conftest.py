import pytest
from hypothesis import settings

from benchmarks.problems import MissingRecordings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=6, database=None)
settings.register_profile("long", deadline=None, max_examples=200)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingRecordings as error:
        pytest.skip(str(error))


@pytest.fixture(autouse=True)
def allow_array_api_dispatch(monkeypatch):
    # scikit-learn asks for this. SciPy has read it already, and stays as users have it.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
