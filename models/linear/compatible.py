"""Actor-critic with a compatible critic (Sutton 2000).

f = w . psi has mean 0 in every state, so it models the advantage, and needs a state value beside it:

    rbar  += alpha_r (r - rbar)
    delta  = r - rbar + gamma V(s') - V(s)        v += alpha_v delta x
    w     += alpha_w (delta - w . psi) psi
    theta += alpha_theta (w . psi) psi
"""

import numpy as np

from acbench.models.agent import Presets
from acbench.models.linear.agent import Step, feature_preset
from acbench.models.linear.regression import Regression, RegressionSettings, bandit_preset
from acbench.models.linear.stochastic import (
    AVERAGE_REWARD,
    StochasticAgent,
    StochasticSettings,
)
from acbench.models.registry import register
from acbench.wrappers.spaces import Spaces

# As a Gaussian narrows its score grows without bound, and the step of w then overshoots.
FIXED_WIDTH = {"learn_std": False}


class AdvantageAgent[SettingsT: StochasticSettings](StochasticAgent[SettingsT]):
    """The critic that the compatible and the natural actor-critic share (Bhatnagar 2009)."""

    def __init__(self, spaces: Spaces, settings: SettingsT, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.w = np.zeros_like(self.actor.theta)

    def criticise(self, step: Step) -> float:
        """Moves the average reward, and then returns the TD error."""
        self.average_reward += self.settings.reward_step * (step.reward - self.average_reward)
        return self.td_error(step)

    def advantage(self, psi: np.ndarray) -> float:
        return float(np.vdot(self.w, psi))


class CompatibleSettings(RegressionSettings, StochasticSettings):
    pass


@register
class CompatibleAC(AdvantageAgent[CompatibleSettings]):
    """Linear actor-critic with a compatible advantage critic (Sutton 2000)."""

    name = "compatible-ac"
    Settings = CompatibleSettings

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        paper = feature_preset(spaces) | (bandit_preset(spaces) or FIXED_WIDTH)
        return {"paper": paper, "average-reward": paper | AVERAGE_REWARD}

    @classmethod
    def memory(cls, spaces: Spaces, settings: CompatibleSettings) -> int:
        return settings.batch_bytes(spaces)

    def __init__(self, spaces: Spaces, settings: CompatibleSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self._batch = Regression(settings.batch_size, self.w.size, self.v.size, self.features.size)

    def update(self, step: Step) -> float:
        alpha_theta, alpha_w, alpha_v = self.step_sizes(step)
        psi, c = self.actor.score(step.phi, step.action), self.take_weight(step)
        delta = self.criticise(step)
        if not self.settings.batch_size:
            advantage = self.advantage(psi)
            self.v += alpha_v * delta * step.x
            self.w += alpha_w * c * (delta - advantage) * psi
            self.actor.theta += alpha_theta * c * advantage * psi
        elif fit := self._batch.add(c**0.5 * psi, c**0.5 * step.x, step.phi, c**0.5 * delta):
            self.v += fit.v_change
            self.w = fit.w.reshape(self.w.shape)
            self.actor.theta += alpha_theta * (fit.z.T @ (fit.z @ fit.w) / len(fit.z)).reshape(self.w.shape)
        return delta
