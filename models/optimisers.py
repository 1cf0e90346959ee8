"""Optimisers that match the reference implementations, and learning-rate schedules."""

from typing import Literal

import numpy as np

from acbench.models.backend import Model, Optimizer, Tensor, keras, ops
from acbench.models.settings import Decay, NonNegative, Positive, Settings


class OptimiserSettings(Settings):
    """The defaults are those of A2C in the Stable-Baselines3 zoo."""

    optimizer: Literal["rmsprop", "adam", "sgd"] = "rmsprop"
    """RMSProp has its epsilon inside the root."""
    learning_rate: Positive = 7e-4
    """The step size at the start."""
    schedule: Literal["constant", "linear"] = "constant"
    """`linear` takes the learning rate to 0 over the budget."""
    decay: Decay = 0.99
    """Of the mean squared gradient: RMSProp's rho, or Adam's beta 2."""
    epsilon: Positive = 1e-5
    """Keeps the optimiser's denominator from 0."""
    initial_mean_square: NonNegative = 1.0
    """Where RMSProp's mean squared gradient starts: 1 in TensorFlow 1, 0 in Keras and Torch."""
    max_grad_norm: NonNegative = 0.5
    """The clip on the gradient's global norm; 0 is none."""

    def learning_rate_at(self, progress: float) -> np.float32:
        return np.float32(self.learning_rate * (1 - progress if self.schedule == "linear" else 1))


def make_optimizer(model: Model, settings: OptimiserSettings, centered: bool = False) -> Optimizer:
    rate = settings.learning_rate
    if settings.optimizer == "adam":
        return adam(model, rate, settings.decay, settings.epsilon)
    if settings.optimizer == "sgd":
        return _built(keras.optimizers.SGD(rate), model)
    rmsprop = keras.optimizers.RMSprop(rate, settings.decay, epsilon=settings.epsilon, centered=centered)
    for variable in _built(rmsprop, model).variables:
        if variable.name.endswith("velocity"):
            variable.assign(np.full(variable.shape, settings.initial_mean_square, np.float32))
    return rmsprop


def adam(model: Model, learning_rate: float, decay: float = 0.999, epsilon: float = 1e-8) -> Optimizer:
    return _built(keras.optimizers.Adam(learning_rate, beta_2=decay, epsilon=epsilon), model)


def _built(optimizer: Optimizer, model: Model) -> Optimizer:
    optimizer.build(model.trainable_variables)
    return optimizer


def copy_weights(target: Model, source: Model) -> None:
    """Every weight, batch-norm statistics included."""
    for old, new in zip(target.weights, source.weights, strict=True):
        old.assign(ops.copy(ops.cast(new.value, old.dtype)))  # JAX reuses a variable's memory in place


def soft_update(target: Model, source: Model, tau: float | Tensor) -> None:
    """target <- tau source + (1 - tau) target, for every weight, batch-norm statistics included."""
    for old, new in zip(target.weights, source.weights, strict=True):
        old.assign(old.value + tau * (new.value - old.value))
