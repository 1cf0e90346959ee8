"""Actor-critic with eligibility traces (Degris, Pilarski and Sutton 2012), and Off-PAC as Silver 2014 ran it.

    delta    = r - rbar + gamma V(s') - V(s)          rbar  += alpha_r delta
    e_v      = rho (gamma lam e_v + x)                v     += alpha_v delta e_v
    e_theta  = rho (gamma lam e_theta + c psi)        theta += alpha_theta delta e_theta

rho is pi over the behaviour policy, which is 1 on-policy.
"""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from acbench.models.agent import Presets
from acbench.models.linear.agent import Step, feature_preset
from acbench.models.linear.policies import Gaussian
from acbench.models.linear.stochastic import AVERAGE_REWARD, StochasticAgent, StochasticSettings
from acbench.models.registry import register
from acbench.models.settings import Fraction
from acbench.models.state import Stateful
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces


class LinearACSettings(StochasticSettings):
    critic: Literal["v", "q"] = "v"
    """The actor follows the TD error of a state value, or a Sarsa action value (discrete actions)."""
    critic_lambda: Fraction = 0.0
    """The decay of the critic's trace."""
    actor_lambda: Fraction = 0.0
    """The decay of the actor's trace."""
    recompute_delta: bool = False
    """The actor takes its signal from the critic after the critic's step, not before."""
    scale_score: bool = False
    """Multiply a Gaussian's score by its variance, so that steps do not grow as it narrows."""
    off_policy: bool = False
    """Off-PAC: act with a behaviour policy, and correct by importance weights."""
    behaviour_epsilon: float = Field(0.5, gt=0, le=1)
    """The share of that policy's discrete actions that are uniform. Continuous ones keep `initial_std`."""

    @model_validator(mode="after")
    def _q_is_one_step(self) -> Self:
        if self.critic == "q" and (self.off_policy or self.actor_lambda):
            raise ValueError("critic=q works with neither off_policy nor actor_lambda")
        return self


# The pendulum demonstration of RLPark, the first author's library.
_RLPARK: dict[str, Any] = {
    "gamma": 1.0,
    "reward_step": 1e-4,
    "critic_lambda": 0.5,
    "critic_step": 0.1,
    "actor_step": 0.001,
}


class Trace(Stateful):
    """An accumulating eligibility trace for each environment."""

    def __init__(self, envs: int, decay: float) -> None:
        self._decay = decay
        self.traces: list[np.ndarray | float] = [0.0] * envs

    def add(self, step: Step, gradient: np.ndarray, importance: float) -> np.ndarray:
        trace = self._decay * self.traces[step.row] + gradient if self._decay else gradient
        if importance != 1:
            trace = importance * trace
        self.traces[step.row] = 0.0 if step.last else trace
        return trace


@register
class LinearAC(StochasticAgent[LinearACSettings]):
    """Linear actor-critic with eligibility traces, on-policy or Off-PAC (Degris 2012)."""

    name = "linear-ac"
    Settings = LinearACSettings

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        paper = feature_preset(spaces) | {"scale_score": spaces.continuous}
        return {
            "paper": paper,
            "average-reward": paper | AVERAGE_REWARD,
            "off-pac": paper | {"off_policy": True},
            "rlpark": paper | _RLPARK,
        }

    @classmethod
    def check(cls, spaces: Spaces, settings: LinearACSettings) -> None:
        super().check(spaces, settings)
        if settings.critic == "q" and spaces.continuous:
            raise InputError(
                "critic=q needs discrete actions. For continuous ones, use compatible-ac or dpg."
            )
        if settings.scale_score and not spaces.continuous:
            raise InputError("scale_score needs continuous actions.")

    def __init__(self, spaces: Spaces, settings: LinearACSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        if settings.critic == "q":
            self.v = np.zeros(spaces.action_size * self.critic_features.size)
        self.critic_trace = Trace(settings.envs, settings.gamma * settings.critic_lambda)
        self.actor_trace = Trace(settings.envs, settings.gamma * settings.actor_lambda)
        self._exploration = settings.initial_std if spaces.continuous else settings.behaviour_epsilon

    def explore(self, phi: np.ndarray) -> np.ndarray:
        if self.settings.off_policy:
            return self.actor.explore(phi, self._exploration, self.rng)
        return super().explore(phi)

    def update(self, step: Step) -> float:
        settings = self.settings
        alpha_theta, _, alpha_v = self.step_sizes(step)
        if settings.critic == "q":
            step = self._with_action_features(step)
        rho = self.actor.importance(step.phi, step.action, self._exploration) if settings.off_policy else 1.0
        e_v = self.critic_trace.add(step, step.x, rho)
        e_theta = self.actor_trace.add(step, self.take_weight(step) * self._score(step), rho)

        delta = self.td_error(step)
        signal = self.v.dot(step.x) if settings.critic == "q" else delta
        self.v += alpha_v * delta * e_v
        if settings.recompute_delta:
            signal = self.v.dot(step.x) if settings.critic == "q" else self.td_error(step)
        self.actor.theta += alpha_theta * signal * e_theta
        self.average_reward += settings.reward_step * rho * delta
        return delta

    def _score(self, step: Step) -> np.ndarray:
        if isinstance(self.actor, Gaussian):
            return self.actor.score(step.phi, step.action, self.settings.scale_score)
        return self.actor.score(step.phi, step.action)

    def _with_action_features(self, step: Step) -> Step:
        """With a copy of the features for each action, v . x is Q(s, a) and the TD error is Sarsa's."""
        actions = np.arange(self.spaces.action_size)
        return step._replace(
            x=np.outer(actions == step.action, step.x).ravel(),
            next_x=np.outer(actions == self.next_action(step), step.next_x).ravel(),
        )
