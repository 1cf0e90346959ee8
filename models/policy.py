"""Acting with an exported Keras model, in evaluation and after training alike.

The model takes a batch of raw observations (and `memory`, if recurrent), and returns a dict of either
`logits`; `q_values`; or `mean`, with `std` if stochastic, in the environment's units. A recurrent one adds
`memory`.
"""

from typing import Any

import numpy as np

from acbench.models.backend import Model, compiled
from acbench.models.distributions import Categorical, Gaussian
from acbench.models.noise import epsilon_greedy
from acbench.wrappers.spaces import Spaces


class NetworkPolicy:
    def __init__(self, model: Model, spaces: Spaces, greedy: bool, epsilon: float = 0.0) -> None:
        self.model = model
        self._spaces = spaces
        self._greedy = greedy
        self._epsilon = epsilon
        self._forward = compiled(model, convolutional=spaces.pixels)
        self._memory = np.zeros((1, model.inputs[1].shape[1]), np.float32) if len(model.inputs) > 1 else None

    def __call__(self, observations: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._memory is None:
            return self._choose(self._forward(observations), rng)
        memory = np.where(starts[:, None], np.float32(0), self._memory[:1] if starts.all() else self._memory)
        outputs = self._forward([observations, memory])
        self._memory = np.asarray(outputs["memory"])
        return self._choose(outputs, rng)

    def _choose(self, outputs: dict[str, Any], rng: np.random.Generator) -> np.ndarray:
        if "q_values" in outputs:
            return self._spaces.to_env(epsilon_greedy(np.asarray(outputs["q_values"]), self._epsilon, rng))
        if "logits" in outputs:
            policy = Categorical(outputs["logits"])
            return self._spaces.to_env(policy.mode() if self._greedy else policy.sample(rng))
        if self._greedy or "std" not in outputs:
            return self._spaces.clip(np.asarray(outputs["mean"]))
        return self._spaces.clip(Gaussian(outputs["mean"], outputs["std"]).sample(rng))
