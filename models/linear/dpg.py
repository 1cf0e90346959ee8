"""Deterministic policy gradient with linear approximation (Silver 2014, section 4).

mu(s) = theta phi(s), and Q(s, a) = w . z(s, a) + v . x(s). Right-hand sides use the old weights.

    delta  = r + gamma Q(s', a') - Q(s, a)        a' = mu(s'), or on-policy the action taken next
    w     += alpha_w delta z                      v += alpha_v delta x
    theta += alpha_theta dQ/da(s, mu(s)) phi'

The COPDAC variants have the compatible z = (a - mu(s)) phi'. The others have z = (a, a^2) phi'.
"""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from acbench.models.agent import Presets
from acbench.models.linear.agent import LinearAgent, Step, feature_preset
from acbench.models.linear.policies import Gaussian
from acbench.models.linear.regression import Regression, RegressionSettings, bandit_preset
from acbench.models.registry import register
from acbench.models.settings import NonNegative, Positive
from acbench.wrappers.spaces import Spaces


class DPGSettings(RegressionSettings):
    variant: Literal["on-policy", "opdac", "copdac-q", "copdac-gq"] = "copdac-q"
    """The critic: Sarsa, Q-learning, compatible Q-learning, or compatible gradient Q-learning."""
    noise_std: NonNegative = 1.0
    """Of the Gaussian noise on actions in training, in half-ranges of the action."""
    natural: bool = False
    """COPDAC: follow the natural gradient, which is w itself."""
    correction_step: Positive = 0.01
    """COPDAC-GQ: the step size of u, the weights of the gradient correction."""
    full_correction: bool = False
    """COPDAC-GQ: u spans the state features too, as in TDC. In the paper it spans only z."""

    @property
    def compatible(self) -> bool:
        return self.variant.startswith("copdac")

    @model_validator(mode="after")
    def _fits_the_variant(self) -> Self:
        if self.natural and not self.compatible:
            raise ValueError("natural needs a compatible critic: variant copdac-q or copdac-gq")
        if self.full_correction and self.variant != "copdac-gq":
            raise ValueError("full_correction needs variant=copdac-gq")
        if self.batch_size and self.variant != "copdac-q":
            raise ValueError("batch_size above 0 needs variant=copdac-q")
        if self.compatible and not self.noise_std:
            raise ValueError("a compatible critic learns nothing with noise_std=0")
        return self


@register
class DPG(LinearAgent[DPGSettings]):
    """Linear deterministic policy gradient: on-policy, OPDAC, COPDAC-Q and COPDAC-GQ (Silver 2014)."""

    name = "dpg"
    Settings = DPGSettings
    action_kinds = ("continuous",)
    deterministic = True
    actor: Gaussian

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        return {"paper": feature_preset(spaces, "noise_std") | bandit_preset(spaces)}

    @classmethod
    def memory(cls, spaces: Spaces, settings: DPGSettings) -> int:
        return settings.batch_bytes(spaces)

    def __init__(self, spaces: Spaces, settings: DPGSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.actor = Gaussian(self.features.size, spaces.action_size, settings.noise_std, learn_std=False)
        self.w = np.zeros(((1 if settings.compatible else 2) * spaces.action_size, self.features.size))
        self.u, self.u_state = np.zeros_like(self.w), np.zeros_like(self.v)
        self._batch = Regression(settings.batch_size, self.w.size, self.v.size, self.features.size)

    def explore(self, phi: np.ndarray) -> np.ndarray:
        return self.actor.explore(phi, self.settings.noise_std, self.rng)

    def update(self, step: Step) -> float:
        z = self._action_features(step.phi, step.action)
        value_error = step.reward + step.discount * self._next_q(step) - self.v.dot(step.x)
        delta = value_error - np.vdot(self.w, z)
        if self.settings.batch_size:
            self._refit(step, z, value_error)
            return delta
        alpha_theta, alpha_w, alpha_v = self.step_sizes(step)
        self.actor.theta += alpha_theta * self._gradient(step.phi)
        self.w += alpha_w * delta * z
        self.v += alpha_v * delta * step.x
        if self.settings.variant == "copdac-gq":
            # w has no such term, because z is 0 at (s', mu(s')).
            self.v -= alpha_v * step.discount * self._take_correction(step, z, delta) * step.next_x
        return delta

    def _action_features(self, phi: np.ndarray, action: np.ndarray) -> np.ndarray:
        if self.settings.compatible:
            return (action - self.actor.mode(phi))[:, None] * phi
        return np.concatenate([action, action * action])[:, None] * phi

    def _next_q(self, step: Step) -> float:
        value = self.v.dot(step.next_x)
        if self.settings.compatible:
            return value
        on_policy = self.settings.variant == "on-policy"
        action = self.next_action(step) if on_policy else self.actor.mode(step.next_phi)
        return value + np.vdot(self.w, self._action_features(step.next_phi, action))

    def _gradient(self, phi: np.ndarray) -> np.ndarray:
        if self.settings.natural:
            return self.w
        slope = self.w.dot(phi)
        if not self.settings.compatible:
            linear, square = slope.reshape(2, -1)
            slope = linear + 2 * square * self.actor.mode(phi)
        return slope[:, None] * phi

    def _take_correction(self, step: Step, z: np.ndarray, delta: float) -> float:
        """Returns u's estimate of delta, and then improves it."""
        estimate = np.vdot(self.u, z) + self.u_state.dot(step.x)
        change = self.settings.correction_step * (delta - estimate)
        self.u += change / self.features.active * z
        if self.settings.full_correction:
            self.u_state += change / self.critic_features.active * step.x
        return estimate

    def _refit(self, step: Step, z: np.ndarray, value_error: float) -> None:
        if fit := self._batch.add(z, step.x, step.phi, value_error):
            self.v += fit.v_change
            self.w = fit.w.reshape(self.w.shape)
            self.actor.theta += self.step_sizes(step)[0] * np.mean(
                [self._gradient(phi) for phi in fit.phi], axis=0
            )
