"""Noticing that a run has left the finite numbers. Compiled steps raise nothing when they do."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from acbench.wrappers.errors import AcbenchError


def finite_values(values: Mapping[str, Any], step: int) -> dict[str, float]:
    """The values, fetched from the device."""
    fetched = {name: float(value) for name, value in values.items()}
    for name, value in fetched.items():
        if not math.isfinite(value):
            raise AcbenchError(f"The run diverged: {name} is {value} at step {step:,}.")
    return fetched


def check_arrays(state: Any, step: int, name: str = "") -> None:
    """Losses are computed before an update, so they can be finite when the weights no longer are."""
    if isinstance(state, dict):
        for key, part in state.items():
            check_arrays(part, step, f"{name}.{key}" if name else str(key))
    elif isinstance(state, list):
        for part in state:
            check_arrays(part, step, name)
    elif isinstance(state, np.ndarray) and state.dtype.kind == "f" and not np.isfinite(state).all():
        raise AcbenchError(f"The run diverged: {name} is not finite at step {step:,}.")
