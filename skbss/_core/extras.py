"""Optional dependencies, imported when first needed."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that holds it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module.partition('.')[0]}. In a clone of skbss, install it with: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from error
