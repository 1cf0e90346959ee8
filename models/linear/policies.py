"""Policies that are linear in the features x of one state. A score, grad log pi, has the shape of theta."""

import numpy as np

from acbench.models.state import Stateful


class Softmax(Stateful):
    """Action 0 has the logit 0: with a row of its own in theta, the Fisher matrix would be singular."""

    def __init__(self, features: int, actions: int) -> None:
        self.theta = np.zeros((actions - 1, features))

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        logits = self._logits(x)
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()

    def mode(self, x: np.ndarray) -> np.ndarray:
        return self._logits(x).argmax(axis=0)

    def sample(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (self._logits(x) + rng.gumbel(size=len(self.theta) + 1)).argmax(axis=0)

    def score(self, x: np.ndarray, action: np.ndarray) -> np.ndarray:
        surprise = -self.probabilities(x)
        surprise[action] += 1
        return surprise[1:, None] * x

    def explore(self, x: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
        """Samples the behaviour policy, which acts uniformly with probability epsilon."""
        return rng.integers(len(self.theta) + 1, size=()) if rng.random() < epsilon else self.sample(x, rng)

    def importance(self, x: np.ndarray, action: np.ndarray, epsilon: float) -> float:
        """pi over that behaviour policy."""
        target = self.probabilities(x)
        return float(target[action] / ((1 - epsilon) * target[action] + epsilon / len(target)))

    def _logits(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate(([0.0], self.theta.dot(x)))


class Gaussian(Stateful):
    """The first rows of theta give the mean. With `learn_std`, as many more give log(sigma / initial_std)."""

    def __init__(self, features: int, dimensions: int, initial_std: float, learn_std: bool) -> None:
        self.theta = np.zeros(((1 + learn_std) * dimensions, features))
        self._dimensions = dimensions
        self._initial_std = initial_std
        self._learn_std = learn_std

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        outputs = self.theta.dot(x)
        if not self._learn_std:
            return outputs, np.full(self._dimensions, self._initial_std)
        return outputs[: self._dimensions], self._initial_std * np.exp(outputs[self._dimensions :])

    def mode(self, x: np.ndarray) -> np.ndarray:
        return self.theta[: self._dimensions].dot(x)

    def sample(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mean, std = self.moments(x)
        return mean + std * rng.standard_normal(self._dimensions)

    def score(self, x: np.ndarray, action: np.ndarray, times_variance: bool = False) -> np.ndarray:
        mean, std = self.moments(x)
        miss, variance = action - mean, std * std
        slopes = np.array([miss, miss * miss - variance] if self._learn_std else [miss])
        return (slopes if times_variance else slopes / variance).reshape(-1, 1) * x

    def explore(self, x: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
        """Samples the behaviour policy, which has the same mean and a fixed standard deviation."""
        return self.mode(x) + width * rng.standard_normal(self._dimensions)

    def importance(self, x: np.ndarray, action: np.ndarray, width: float) -> float:
        """pi over that behaviour policy."""
        mean, std = self.moments(x)
        narrowing, z = width / std, (action - mean) / width
        return float((narrowing * np.exp(0.5 * z * z * (1 - narrowing * narrowing))).prod())
