"""What an algorithm must provide. The loop, evaluation, logs and checkpoints live outside it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import numpy as np

from acbench.models.settings import Settings
from acbench.models.state import Stateful
from acbench.wrappers.spaces import Spaces, Transition

Metrics = Mapping[str, Any]
"""Scalars by name. They may stay on the device; the loop reads only those that it logs."""

Presets = dict[str, dict[str, Any]]


class Policy(Protocol):
    def __call__(self, observations: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A batch of actions in the environment's units. `starts` marks rows that should forget the past."""


class Agent[SettingsT: Settings](Stateful, ABC):
    """Acts on a batch of environments and learns from what follows. The docstring's first line is listed."""

    name: ClassVar[str]
    Settings: ClassVar[type[Settings]] = Settings
    action_kinds: ClassVar[tuple[str, ...]] = ("discrete", "continuous")
    measure: ClassVar[str] = "return"
    """With "error", an evaluation is one call of `error`, and no episodes are played."""

    def __init__(self, spaces: Spaces, settings: SettingsT, rng: np.random.Generator) -> None:
        self.spaces = spaces
        self.settings = settings
        self.rng = rng
        """The source of all of the agent's randomness."""
        self.step = 0
        """Steps taken so far over all environments, up to and including the one being observed."""

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        """Each preset's departures from the defaults, on this kind of task. `paper` is the default."""
        return {"paper": {}}

    @classmethod
    def check(cls, spaces: Spaces, settings: SettingsT) -> None:
        """Raises InputError if these settings cannot work on this task."""

    @classmethod
    def memory(cls, spaces: Spaces, settings: SettingsT) -> int:
        """The bytes of replay and rollouts that a run will hold."""
        return 0

    @abstractmethod
    def act(self, observations: np.ndarray) -> np.ndarray:
        """A batch of exploring actions, in the environment's units."""

    @abstractmethod
    def observe(self, transition: Transition) -> Metrics | None:
        """Takes the result of the latest `act`. Returns metrics if it learned."""

    @abstractmethod
    def policy(self) -> Policy:
        """The policy to evaluate. Calling it changes nothing in the agent."""

    def error(self) -> float:
        """The prediction error, for an agent whose `measure` is "error"."""
        raise NotImplementedError

    @property
    def settled(self) -> bool:
        """Whether `snapshot` would now hold everything. Checkpoints wait for this."""
        return True

    def finish(self) -> None:
        """Drops what only further training would need, such as replay."""

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return min(self.step / self.settings.steps, 1.0)
