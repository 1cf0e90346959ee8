"""acbench: a benchmark suite for policy-gradient reinforcement learning.

The names below are imported on first use, so `import acbench` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from acbench.benchmarks.catalogue import catalogue as catalogue
    from acbench.benchmarks.importing.run import import_run as import_run
    from acbench.benchmarks.reporting.report import report as report
    from acbench.benchmarks.speed.measure import speed as speed
    from acbench.benchmarks.suites.runner import run as run
    from acbench.benchmarks.training.run import train as train
    from acbench.benchmarks.training.trained import evaluate as evaluate
    from acbench.benchmarks.training.trained import load_policy as load_policy
    from acbench.models.agent import Agent as Agent
    from acbench.models.registry import register as register
    from acbench.models.settings import Settings as Settings
    from acbench.wrappers.errors import AcbenchError as AcbenchError
    from acbench.wrappers.errors import InputError as InputError

_HOMES = {
    "AcbenchError": "wrappers.errors",
    "Agent": "models.agent",
    "InputError": "wrappers.errors",
    "Settings": "models.settings",
    "catalogue": "benchmarks.catalogue",
    "evaluate": "benchmarks.training.trained",
    "import_run": "benchmarks.importing.run",
    "load_policy": "benchmarks.training.trained",
    "register": "models.registry",
    "report": "benchmarks.reporting.report",
    "run": "benchmarks.suites.runner",
    "speed": "benchmarks.speed.measure",
    "train": "benchmarks.training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'acbench' has no attribute {name!r}")
    return getattr(import_module(f"acbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
