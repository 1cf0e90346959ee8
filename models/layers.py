"""The networks' building blocks. All are stock Keras layers, so a saved policy loads with Keras alone."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Discrete

from acbench.models.backend import Tensor, keras, ops, start
from acbench.wrappers.spaces import Spaces

Init = Literal["orthogonal", "fan_in"]

# Each convolution as (filters, kernel, stride).
CONVOLUTIONS = {
    "dense": (),
    "nature": ((32, 8, 4), (64, 4, 2), (64, 3, 1)),  # Mnih 2015, before 512 units
    "small": ((16, 8, 4), (32, 4, 2)),  # Mnih 2013, before 256 units
}
# Of a normalised layer's output vector, whatever its width. A step of Adam moves the heads in proportion.
_NORMALISED_LENGTH = 8.0


class LayerMaker:
    """Makes layers whose initial weights are drawn from `rng`.

    `orthogonal` is baselines' scheme, with zero biases; `fan_in` draws weights and biases from
    U(+-1/sqrt(fan-in)), as Torch 7 did for DeepMind's papers.
    """

    def __init__(self, rng: np.random.Generator, init: Init, dtype: str = "float32") -> None:
        self._rng = rng
        self._init = init
        self.dtype = dtype

    def dense(
        self,
        inputs: int,
        units: int,
        *,
        gain: float = math.sqrt(2),
        limit: float | None = None,
        **options: Any,
    ) -> Any:
        """`gain` scales orthogonal weights; `limit` replaces the bound of uniform ones."""
        options = {"dtype": self.dtype, **self._initializers(inputs, gain, limit), **options}
        return keras.layers.Dense(units, **options)

    def conv(self, planes: int, filters: int, kernel: int, stride: int) -> Any:
        initializers = self._initializers(planes * kernel**2, math.sqrt(2), None)
        # Other CPU kernels add up gradients in bfloat16, which loses most of a large batch, and are slower.
        dtype = self.dtype if start().gpu or start().fast_bfloat16 else "float32"
        return keras.layers.Conv2D(
            filters, kernel, stride, data_format="channels_last", dtype=dtype, **initializers
        )

    def lstm(self, inputs: int, cells: int) -> Any:
        initializers = self._initializers(inputs, 1.0, None)
        recurrent = self._initializers(cells, 1.0, None)["kernel_initializer"]
        # Dropout is off, but Keras would draw a seed for it, and equal runs would save unequal state.
        return keras.layers.LSTMCell(
            cells, recurrent_initializer=recurrent, seed=0, dtype="float32", **initializers
        )

    def _initializers(self, fan_in: int, gain: float, limit: float | None) -> dict[str, Any]:
        kernel_seed, bias_seed = self._rng.integers(2**31 - 1, size=2).tolist()
        if self._init == "orthogonal":
            return {"kernel_initializer": keras.initializers.Orthogonal(gain, kernel_seed)}
        limit = limit or 1 / math.sqrt(fan_in)
        return {
            "kernel_initializer": keras.initializers.RandomUniform(-limit, limit, kernel_seed),
            "bias_initializer": keras.initializers.RandomUniform(-limit, limit, bias_seed),
        }


def observation_input(spaces: Spaces) -> Tensor:
    return keras.Input(spaces.observation_shape, dtype=spaces.observation_dtype.name, name="observation")


def encode(observations: Tensor, spaces: Spaces, dtype: str = "float32") -> Tensor:
    """Raw observations as a network's input: one-hot, a flat vector, or planes-last images in [0, 1]."""
    if isinstance(spaces.observations, Discrete):
        return ops.one_hot(
            observations - int(spaces.observations.start), int(spaces.observations.n), dtype=dtype
        )
    if not spaces.pixels:
        return ops.cast(flatten(observations), dtype)
    if spaces.planes_first:
        observations = ops.transpose(observations, (0, 2, 3, 1))
    return ops.cast(observations, dtype) * (1 / 255)


def flatten(x: Tensor) -> Tensor:
    return x if len(x.shape) == 2 else ops.reshape(x, (-1, math.prod(x.shape[1:])))


def in_env_units(actions: Tensor, spaces: Spaces) -> Tensor:
    midpoint, half_range = spaces.action_scale
    return keras.layers.Rescaling(half_range.tolist(), midpoint.tolist())(actions)


class Trunk:
    """Convolutions, then dense layers, each followed by the activation. Only dense ones are normalised."""

    def __init__(
        self,
        make: LayerMaker,
        input_shape: Sequence[int],
        convolutions: Sequence[tuple[int, int, int]],
        hidden: Sequence[int],
        activation: str,
        layer_norm: bool = False,
    ) -> None:
        self._activation = getattr(ops, activation)
        self._convolutions = len(convolutions)
        self.layers = []
        shape = (None, *input_shape)
        for filters, kernel, stride in convolutions:
            self.layers.append(make.conv(shape[-1] or 0, filters, kernel, stride))
            shape = self.layers[-1].compute_output_shape(shape)
        self.size = math.prod(size or 1 for size in shape)
        self._norms = {}
        for units in hidden:
            if layer_norm:
                self._norms[len(self.layers)] = keras.layers.LayerNormalization(
                    epsilon=1e-5, center=False, scale=False, dtype="float32"
                )
            self.layers.append(make.dense(self.size, units))
            self.size = units

    def __call__(self, x: Tensor, known: Sequence[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        """Returns the features, and every layer's output.

        A ReLU trunk can be told those outputs, as `known`, from a call on the same input and weights.
        Its gradient is then the same, but the forward pass is dead code, and the compiler drops it.
        """
        outputs = []
        for index, layer in enumerate(self.layers):
            x = layer(x if index < self._convolutions else flatten(x))
            if known:
                x = _with_value(x, known[index])
            if norm := self._norms.get(index):
                outputs.append(x)  # the norm's gradient needs its input
                x = self._activation(norm(x) * (_NORMALISED_LENGTH / math.sqrt(x.shape[-1])))
            else:
                x = self._activation(x)
                outputs.append(x)
        return flatten(x), outputs


def _with_value(x: Tensor, value: Tensor) -> Tensor:
    """`value` on the way forward, and `x` on the way back."""

    @ops.custom_gradient
    def substitute(x: Tensor, value: Tensor) -> tuple[Tensor, Any]:
        def backward(*arguments: Tensor, upstream: Tensor = None) -> tuple[Tensor, Tensor]:
            upstream = arguments[0] if upstream is None else upstream
            return upstream, ops.zeros_like(upstream)

        return value, backward

    return substitute(x, value)
