"""What the linear methods with a stochastic policy share: the policy and the choice of objective."""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from acbench.models.linear.agent import LinearAgent, LinearSettings, Step
from acbench.models.linear.policies import Gaussian, Softmax
from acbench.models.settings import Fraction, Positive
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces

AVERAGE_REWARD: dict[str, Any] = {"gamma": 1.0, "reward_step": 0.01}


class StochasticSettings(LinearSettings):
    reward_step: Fraction = 0.0
    """The step size of the average reward. Above 0 that is the objective, and gamma must be 1."""
    discount_actor: bool = False
    """Weight step t of an episode by gamma^t, as the gradient of the discounted return requires."""
    initial_std: Positive = 1.0
    """Of a Gaussian policy, in half-ranges of the action."""
    learn_std: bool = True
    """Learn the logarithm of that deviation, as a linear function of the features."""

    @model_validator(mode="after")
    def _has_one_objective(self) -> Self:
        if self.reward_step and self.gamma != 1:
            raise ValueError("the average reward is not discounted, so reward_step above 0 needs gamma=1")
        return self

    def make_actor(self, spaces: Spaces, features: int) -> Softmax | Gaussian:
        if spaces.continuous:
            return Gaussian(features, spaces.action_size, self.initial_std, self.learn_std)
        return Softmax(features, spaces.action_size)


class StochasticAgent[SettingsT: StochasticSettings](LinearAgent[SettingsT]):
    def __init__(self, spaces: Spaces, settings: SettingsT, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.actor = settings.make_actor(spaces, self.features.size)
        self.average_reward = 0.0
        self.step_weights = [1.0] * settings.envs

    @classmethod
    def check(cls, spaces: Spaces, settings: SettingsT) -> None:
        super().check(spaces, settings)
        if not spaces.continuous and spaces.action_size < 2:
            raise InputError(f"{cls.name} needs a choice of at least two actions.")

    def explore(self, phi: np.ndarray) -> np.ndarray:
        return self.actor.sample(phi, self.rng)

    def td_error(self, step: Step) -> float:
        return (
            step.reward - self.average_reward + step.discount * self.v.dot(step.next_x) - self.v.dot(step.x)
        )

    def take_weight(self, step: Step) -> float:
        """c = gamma^t, or 1. Call it once for each step."""
        weight = self.step_weights[step.row]
        if self.settings.discount_actor:
            self.step_weights[step.row] = 1.0 if step.last else weight * self.settings.gamma
        return weight
