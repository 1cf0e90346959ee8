"""Standardising a network's input by statistics of what it has seen."""

import numpy as np

from acbench.models.backend import Tensor, keras, ops
from acbench.models.layers import flatten

# Added to each deviation. For pixels it keeps the still background from being blown up.
_PIXEL_FLOOR = 0.02
_VECTOR_FLOOR = 1e-3
_VECTOR_CLIP = 10.0


class Normaliser:
    """Subtracts a mean and divides by a deviation, for each input element. The network holds both."""

    def __init__(self, pixels: bool, dtype: str) -> None:
        self._pixels = pixels
        self._dtype = dtype
        # A frozen batch norm is the stock layer whose statistics can change after compilation.
        self._layer = keras.layers.BatchNormalization(
            epsilon=1e-12, center=False, scale=False, trainable=False, dtype="float32"
        )

    def __call__(self, x: Tensor) -> Tensor:
        standard = self._layer(flatten(x))
        if not self._pixels:
            standard = ops.clip(standard, -_VECTOR_CLIP, _VECTOR_CLIP)
        return ops.reshape(ops.cast(standard, self._dtype), (-1, *x.shape[1:]))

    def absorb(self, x: Tensor, share: np.float32 | Tensor) -> None:
        """Folds in a batch, which is `share` of all that has been seen (Chan 1979)."""
        floor = _PIXEL_FLOOR if self._pixels else _VECTOR_FLOOR
        mean, variance = (
            self._layer.moving_mean.value,
            ops.square(ops.sqrt(self._layer.moving_variance) - floor),
        )
        batch_mean, batch_variance = ops.moments(flatten(x), axes=[0])
        shift = batch_mean - mean
        variance = (1 - share) * (variance + share * ops.square(shift)) + share * batch_variance
        self._layer.moving_mean.assign(mean + share * shift)
        self._layer.moving_variance.assign(ops.square(ops.sqrt(variance) + floor))
