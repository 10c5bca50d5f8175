"""Past its stated size, a method refuses quickly and before it allocates."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from skbss import JADE
from skbss._core.base import InstantaneousBSS
from skbss.sparse._base import SparseBSS
from tests.helpers import EXPORTED

LIMITED = [cls for cls in EXPORTED if getattr(cls, "_max_components", None)]
SPARSE = [cls for cls in EXPORTED if issubclass(cls, SparseBSS)]
FIT_UNDER_A_CAP = """
import json, resource, sys
import numpy as np
import skbss
from tests.adapters import needs_geometry

resource.setrlimit(resource.RLIMIT_AS, (2**32, resource.getrlimit(resource.RLIMIT_AS)[1]))
X, messages = np.random.default_rng(0).laplace(size=(1000, 2000)), {}
for name, n_channels in json.loads(sys.argv[1]).items():
    cls = getattr(skbss, name)
    geometry = (0.01 * np.arange(n_channels), [90], 16000) if needs_geometry(cls) else ()
    try:
        cls(*geometry).fit(X[:, :n_channels])
    except ValueError as error:
        messages[name] = str(error)
print(json.dumps(messages))
"""


@pytest.mark.parametrize("cls", LIMITED)
def test_the_docstring_states_the_limit(cls):
    assert f"refuses more than {cls._max_components}." in cls.__doc__


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not cap the address space")
def test_a_size_beyond_the_method_is_refused_under_a_memory_cap():
    pytest.importorskip("resource")
    sizes = {cls.__name__: cls._max_components + 1 for cls in LIMITED}
    sizes |= {cls.__name__: 300 for cls in SPARSE} | {"JADE": 2000, "RoomBSS": 2000}
    result = subprocess.run(
        [sys.executable, "-c", FIT_UNDER_A_CAP, json.dumps(sizes)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    messages = json.loads(result.stdout)
    for cls in (cls for cls in EXPORTED if cls.__name__ in sizes):
        message = messages[cls.__name__]
        assert f"limited to {cls._max_components} " in message
        is_acoustic = cls not in SPARSE and not issubclass(cls, InstantaneousBSS)
        assert ("RoomBSS" if is_acoustic else "Picard") in message


def test_the_limit_is_on_components_not_on_channels():
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(1000, 3)) @ rng.normal(size=(3, 450))
    assert JADE().fit(X).n_components_ == 3
    assert JADE(3).fit(X + 1e-3 * rng.normal(size=X.shape)).rank_ == 450
