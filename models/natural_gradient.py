"""The natural gradient step (Kakade 2001), by conjugate gradient as in TRPO (Schulman 2015)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from acbench.models.agent import Metrics
from acbench.models.backend import Tensor, Variable, compiled, gradients, ops
from acbench.models.critics import Batch
from acbench.models.distributions import Distribution
from acbench.models.policy_gradient import Signal, surrogate
from acbench.models.rollout import merge_time
from acbench.models.settings import Count, NonNegative, Positive, Settings


class NaturalSettings(Settings):
    """The first three defaults are those of TRPO on MuJoCo in OpenAI baselines."""

    max_kl: Positive = 0.01
    """The mean KL divergence that each step aims at."""
    cg_iterations: Count = 10
    """Of conjugate gradient. With 0 the step follows the plain gradient, still sized by KL."""
    damping: NonNegative = 0.1
    """Added to the diagonal of the Fisher matrix."""
    line_search: Count = 0
    """Tries at halving the step until the surrogate improves within max_kl, as in TRPO; 0 is off."""


class NaturalGradient:
    """Calling it moves `variables`, on which `policy_on` depends. It keeps no state."""

    def __init__(
        self,
        policy_on: Callable[[Batch], Distribution],
        variables: list[Variable],
        settings: NaturalSettings,
        entropy_weight: float,
        convolutional: bool,
    ) -> None:
        self._policy_on, self._variables = policy_on, variables
        self._settings, self._entropy_weight = settings, entropy_weight
        self.gradient = compiled(self._gradient, convolutional=convolutional)
        self.fisher_product = compiled(self._fisher_product, convolutional=convolutional)
        self.move_to = compiled(self._move_to, convolutional=convolutional)

    def __call__(self, batch: Batch, signal: Signal) -> Metrics:
        """theta += sqrt(2 max_kl / x'Fx) x, where F x = g."""
        settings = self._settings
        gradient, theta, old, before = self.gradient(batch, signal)
        gradient, theta = np.asarray(gradient), np.asarray(theta)

        def fisher(vector: np.ndarray) -> np.ndarray:
            return np.asarray(self.fisher_product(batch, old, vector)) + settings.damping * vector

        direction = _solve(fisher, gradient, settings.cg_iterations)
        curvature = float(direction @ fisher(direction))
        step = direction * (math.sqrt(2 * settings.max_kl / curvature) if curvature > 0 else 0.0)
        for fraction in [
            *(0.5**tries for tries in range(settings.line_search)),
            float(not settings.line_search),
        ]:
            after, kl, entropy = self.move_to(batch, signal, old, theta + fraction * step)
            if float(after) > float(before) and float(kl) <= settings.max_kl:
                break
        return {
            "kl": kl,
            "entropy": entropy,
            "step_fraction": fraction,
            "grad_norm": np.linalg.norm(gradient),
        }

    def _objective(self, batch: Batch, signal: Signal, policy: Distribution, old: Distribution) -> Tensor:
        gains = surrogate(policy, merge_time(batch.rollout.actions), signal, old)
        return ops.mean(gains + self._entropy_weight * policy.entropy())

    def _gradient(self, batch: Batch, signal: Signal) -> tuple[Tensor, Tensor, Distribution, Tensor]:
        def objective() -> tuple[Tensor, Any]:
            policy = self._policy_on(batch)
            value = self._objective(batch, signal, policy, policy)
            return value, (policy, value)

        grads, (policy, value) = gradients(objective, self._variables)
        return _flat(grads), _flat(self._variables), policy, value

    def _fisher_product(self, batch: Batch, old: Distribution, vector: Tensor) -> Tensor:
        """F v = grad (v . grad KL). `old` comes in as data, so no gradient flows through it."""

        def slope_along_vector() -> tuple[Tensor, None]:
            grads, _ = gradients(
                lambda: (_mean_kl(batch, old, self._policy_on(batch)), None), self._variables
            )
            return ops.sum(_flat(grads) * vector), None

        return _flat(gradients(slope_along_vector, self._variables)[0])

    def _move_to(self, batch: Batch, signal: Signal, old: Distribution, theta: Tensor) -> tuple[Tensor, ...]:
        start = 0
        for variable in self._variables:
            size = math.prod(variable.shape)
            variable.assign(ops.reshape(theta[start : start + size], variable.shape))
            start += size
        policy = self._policy_on(batch)
        return (
            self._objective(batch, signal, policy, old),
            _mean_kl(batch, old, policy),
            ops.mean(policy.entropy()),
        )


def _mean_kl(batch: Batch, old: Any, new: Distribution) -> Tensor:
    """States are weighted as in the gradient. Late in a long episode, every gamma^t can round to 0."""
    weights = merge_time(batch.discounts)
    return ops.sum(weights / ops.maximum(ops.sum(weights), 1e-30) * old.kl(new))


def _flat(tensors: list[Tensor]) -> Tensor:
    return ops.concatenate([ops.reshape(tensor, (-1,)) for tensor in tensors])


def _solve(product: Callable[[np.ndarray], np.ndarray], target: np.ndarray, iterations: int) -> np.ndarray:
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and every command imports this file

    target = target / (np.abs(target).max() or 1)  # only the direction matters, and squares could underflow
    matrix = LinearOperator((len(target), len(target)), product, dtype=np.float32)
    return cg(matrix, target, maxiter=iterations)[0] if iterations else target
