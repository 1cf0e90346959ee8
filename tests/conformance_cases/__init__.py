"""How each algorithm is run in tests/models/test_conformance.py.

Every module here has a list `CASES`. A registered algorithm needs a case for each of its action kinds.
To run one algorithm's: `pytest tests/models/test_conformance.py -k ddpg`.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Case:
    algorithm: str
    kind: str
    """`discrete` or `continuous`: which of `toy_tasks.CUES` it trains on."""
    settings: dict[str, Any]
    """Enough to learn that task in a second or two, `steps` included. The suite sets `gamma`."""
    value: Callable[[Any, np.ndarray], Any] | None
    """From the agent and a batch of observations to its estimates of their values, one number each.

    None is only for a method that keeps no such estimate, or that cannot run on the toy task.
    """
    variant: str = ""
    """Tells apart several cases of one algorithm and kind."""
    task: str | None = None
    """For an agent whose `measure` is "error": the task, if not the toy, on which that error must halve."""

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.algorithm, self.kind, self.variant)))


def all_cases() -> list[Case]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return [case for module in modules for case in module.CASES]
