"""Natural actor-critic (Bhatnagar 2009, algorithms 2 to 4). With M the running inverse of the Fisher matrix:

    fisher       theta += alpha_theta M delta psi
    advantage    w += alpha_w (delta - w . psi) psi        theta += alpha_theta w
    both         w += alpha_w (M delta psi - w)            theta += alpha_theta w

Its algorithm 1 is linear-ac with the average-reward preset.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from acbench.models.agent import Presets
from acbench.models.linear.agent import Step, feature_preset
from acbench.models.linear.compatible import FIXED_WIDTH, AdvantageAgent
from acbench.models.linear.stochastic import AVERAGE_REWARD, StochasticSettings
from acbench.models.registry import register
from acbench.models.settings import NonNegative, Positive
from acbench.models.state import Stateful
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces

MOST_FISHER_PARAMETERS = 2_500  # a step costs their square


class NaturalSettings(StochasticSettings):
    variant: Literal["fisher", "advantage", "both"] = "advantage"
    """The source of the natural gradient: the Fisher matrix's inverse, the compatible weights, or both."""
    fisher_step: float = Field(0.001, gt=0, lt=1)
    """The weight of each step in the running Fisher matrix, which starts as the identity."""
    damping: NonNegative = 0.01
    """Added to its diagonal. Without it the inverse grows for ever as the policy turns deterministic."""
    theta_limit: Positive = 100.0
    """Each parameter of the policy is kept within this of 0."""


class FisherInverse(Stateful):
    """The inverse of G <- (1 - rate) G + rate (psi psi' + damping I), by Sherman-Morrison updates.

    Those add only matrices of rank one, so each step damps one coordinate, in turn, `size` times as much.
    """

    def __init__(self, size: int, rate: float, damping: float) -> None:
        self.matrix = np.eye(size)
        self._rate = rate
        self._damping = damping
        self._turn = 0

    def add(self, psi: np.ndarray) -> None:
        self.matrix /= 1 - self._rate
        self._add_outer(psi, self._rate)
        if self._damping:
            size = len(psi)
            self._add_outer(np.eye(1, size, self._turn)[0], self._rate * self._damping * size)
            self._turn = (self._turn + 1) % size

    def _add_outer(self, vector: np.ndarray, weight: float) -> None:
        image = self.matrix.dot(vector)
        self.matrix -= weight / (1 + weight * vector.dot(image)) * np.outer(image, image)


@register
class LinearNaturalAC(AdvantageAgent[NaturalSettings]):
    """Linear natural actor-critic (Bhatnagar 2009)."""

    name = "linear-natural-ac"
    Settings = NaturalSettings

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        paper = {"actor_step": 0.001} | feature_preset(spaces) | FIXED_WIDTH
        return {"paper": paper, "average-reward": paper | AVERAGE_REWARD}

    @classmethod
    def check(cls, spaces: Spaces, settings: NaturalSettings) -> None:
        super().check(spaces, settings)
        size = settings.make_actor(spaces, settings.make_features(spaces)[0].size).theta.size
        if settings.variant != "advantage" and size > MOST_FISHER_PARAMETERS:
            raise InputError(
                f"variant={settings.variant} keeps a matrix over the policy's {size:,} parameters, and takes "
                f"at most {MOST_FISHER_PARAMETERS:,}. Use variant=advantage, or fewer features."
            )

    def __init__(self, spaces: Spaces, settings: NaturalSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        size = 0 if settings.variant == "advantage" else self.w.size
        self.fisher_inverse = FisherInverse(size, settings.fisher_step, settings.damping)

    def update(self, step: Step) -> float:
        alpha_theta, alpha_w, alpha_v = self.step_sizes(step)
        psi, c = self.actor.score(step.phi, step.action), self.take_weight(step)
        delta = self.criticise(step)
        self.v += alpha_v * delta * step.x
        if self.settings.variant == "advantage":
            self.w += alpha_w * c * (delta - self.advantage(psi)) * psi
        else:
            self.fisher_inverse.add(c**0.5 * psi.ravel())
            natural = c * delta * self.fisher_inverse.matrix.dot(psi.ravel()).reshape(psi.shape)
            self.w = natural if self.settings.variant == "fisher" else self.w + alpha_w * (natural - self.w)
        limit = self.settings.theta_limit
        self.actor.theta = (self.actor.theta + alpha_theta * self.w).clip(-limit, limit)
        return delta
