"""Natural actor-critic (Kakade 2001), for networks."""

from typing import Any, Literal

import numpy as np

from acbench.models.agent import Metrics, Presets
from acbench.models.algorithms.actor_critic import AC, ACSettings, batch_preset, refuse_changes
from acbench.models.critics import Batch
from acbench.models.natural_gradient import NaturalGradient, NaturalSettings
from acbench.models.policy_gradient import Signal
from acbench.models.registry import register
from acbench.wrappers.spaces import Spaces

_OF_THE_ACTORS_OPTIMISER = ("learning_rate", "schedule")


class NaturalACSettings(NaturalSettings, ACSettings):
    order: Literal["actor_first", "critic_first"] = "actor_first"
    """Whether the critic is fitted to a rollout after or before it judges it."""


@register
class NaturalAC(AC):
    """Natural actor-critic: conjugate gradient on the Fisher matrix, with steps sized by KL (Kakade 2001)."""

    name = "natural-ac"
    Settings = NaturalACSettings
    settings: NaturalACSettings

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        shared = {
            key: value for key, value in batch_preset(spaces).items() if key not in _OF_THE_ACTORS_OPTIMISER
        }
        paper = shared | _OURS | (_BASELINES_ATARI if spaces.pixels else {})
        return {"paper": paper, "trpo": paper | {"line_search": 10}}

    @classmethod
    def check(cls, spaces: Spaces, settings: Any) -> None:
        super().check(spaces, settings)
        refuse_changes(
            settings, _OF_THE_ACTORS_OPTIMISER, "has no effect here; set max_kl or critic_learning_rate"
        )

    def __init__(self, spaces: Spaces, settings: NaturalACSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.natural_step = NaturalGradient(
            self.policy_on, self.actor.trainable_variables, settings, settings.entropy_weight, spaces.pixels
        )

    def improve(self, batch: Batch, signal: Signal) -> Metrics:
        return self.natural_step(batch, signal)


_OURS: dict[str, Any] = {"n_steps": 128, "gae_lambda": 0.95, "critic_steps": 20}
_BASELINES_ATARI: dict[str, Any] = {"n_steps": 32, "critic_steps": 3, "max_kl": 1e-3, "damping": 1e-3}
