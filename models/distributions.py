"""Policy distributions. Each method returns one value for each state in the batch."""

import math
from typing import NamedTuple

import numpy as np

from acbench.models.backend import Tensor, ops

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Categorical(NamedTuple):
    logits: Tensor

    def log_prob(self, actions: Tensor) -> Tensor:
        return ops.sum(ops.one_hot(actions, self.logits.shape[-1]) * ops.log_softmax(self.logits), axis=-1)

    def entropy(self) -> Tensor:
        return -ops.sum(ops.softmax(self.logits) * ops.log_softmax(self.logits), axis=-1)

    def kl(self, other: "Categorical") -> Tensor:
        """KL(self || other)."""
        log_ratio = ops.log_softmax(self.logits) - ops.log_softmax(other.logits)
        return ops.sum(ops.softmax(self.logits) * log_ratio, axis=-1)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """On the host, by the Gumbel-max trick, which gives a valid action even from NaN."""
        logits = np.asarray(self.logits)
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=-1).astype(np.int32)

    def mode(self) -> np.ndarray:
        return np.asarray(self.logits).argmax(axis=-1).astype(np.int32)


class Gaussian(NamedTuple):
    """Independent across action dimensions, which are summed over."""

    mean: Tensor
    std: Tensor

    def log_prob(self, actions: Tensor) -> Tensor:
        z = (actions - self.mean) / self.std
        return -ops.sum(0.5 * ops.square(z) + ops.log(self.std) + _LOG_ROOT_TWO_PI, axis=-1)

    def entropy(self) -> Tensor:
        return ops.sum(ops.log(self.std) + _LOG_ROOT_TWO_PI + 0.5, axis=-1)

    def kl(self, other: "Gaussian") -> Tensor:
        """KL(self || other)."""
        spread = (ops.square(self.std) + ops.square(self.mean - other.mean)) / ops.square(other.std)
        return ops.sum(ops.log(other.std / self.std) + 0.5 * spread - 0.5, axis=-1)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """On the host, and unclipped: its log-probability is what the gradient needs."""
        mean = np.asarray(self.mean)
        return mean + np.asarray(self.std) * rng.standard_normal(mean.shape, np.float32)

    def mode(self) -> np.ndarray:
        return np.asarray(self.mean)


Distribution = Categorical | Gaussian
