import inspect
import subprocess
import sys
from pathlib import Path

import pandas as pd

import skbss
from tests.helpers import EXPORTED


def test_import_loads_no_extra_beyond_scikit_learn():
    code = (
        "import sys, sklearn.decomposition; before = set(sys.modules); import skbss;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "skbss" in loaded.stdout.split()
    extras = {"matplotlib", "pandas", "soundfile", "mne", "dask", "rich"}
    assert not extras & set(loaded.stdout.split())


def test_the_api_page_lists_every_estimator():
    listed = (Path(__file__).parents[1] / "doc" / "api.rst").read_text(encoding="utf-8").split()
    assert {cls.__name__ for cls in EXPORTED} <= set(listed)


def test_the_sweep_covers_every_estimator_metric_and_transform():
    table = Path(__file__).parents[1] / "doc" / "results" / "sweep_summary.csv"
    functions = [
        name
        for module in (skbss.metrics, skbss.transforms, skbss.linalg)
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    ]
    names = {*functions, *(cls.__name__ for cls in EXPORTED)}
    assert names - set(pd.read_csv(table)["Name"]) == {"expand", "cosine_packet_dictionary"}
