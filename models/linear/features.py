"""From one observation to one dense vector of features."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from acbench.wrappers.errors import InputError
from acbench.wrappers.tasks.finite import KnownStates

FeatureKind = Literal["one-hot", "task", "tiles", "raw", "quadratic"]

MOST_FEATURES = 1_000_000


class Features(NamedTuple):
    encode: Callable[[np.ndarray], np.ndarray]
    """Callers must not change what it returns."""
    size: int
    active: int
    """What step sizes are divided by: the number of features that are not 0, or 1 for discrete states."""


def make_features(kind: FeatureKind, space: Box | Discrete, tilings: int, tiles: int) -> Features:
    if kind == "task":
        if not isinstance(space, KnownStates):
            raise InputError(
                "This task defines no features of its own. Use one-hot, tiles, raw or quadratic."
            )
        return Features(space.mdp.features.__getitem__, space.mdp.features.shape[1], 1)
    if isinstance(space, Discrete) != (kind == "one-hot"):
        remedy = "one-hot" if isinstance(space, Discrete) else "tiles, raw or quadratic"
        raise InputError(f"{kind} features do not fit {type(space).__name__} observations. Use {remedy}.")
    if isinstance(space, Discrete):
        return _one_hot(space)
    if kind == "tiles":
        return _tiles(space, tilings, tiles)
    return _raw(space) if kind == "raw" else _quadratic(space)


def _ones_at(indices: np.ndarray, size: int) -> np.ndarray:
    features = np.zeros(size)
    features[indices] = 1
    return features


def _allowed(size: int, kind: FeatureKind) -> int:
    if size > MOST_FEATURES:
        raise InputError(f"{kind} features would number over {MOST_FEATURES:,} on this task.")
    return size


def _one_hot(space: Discrete) -> Features:
    size = _allowed(int(space.n), "one-hot")
    return Features(lambda state: _ones_at(state - space.start, size), size, 1)


def _raw(space: Box) -> Features:
    """The observation, and a constant."""
    size = _allowed(math.prod(space.shape) + 1, "raw")
    return Features(lambda observation: np.append(observation, 1.0), size, size)


def _quadratic(space: Box) -> Features:
    """The product of each pair of raw features: (s^2, s, 1) in one dimension."""
    raw = _raw(space)
    size = _allowed(math.comb(raw.size + 1, 2), "quadratic")
    first, second = np.triu_indices(raw.size)

    def encode(observation: np.ndarray) -> np.ndarray:
        x = raw.encode(observation)
        return x[first] * x[second]

    return Features(encode, size, size)


def _tiles(space: Box, tilings: int, tiles: int) -> Features:
    """Grids displaced along (1, 3, 5, ...) (Sutton and Barto 2018, section 9.5.4), and a constant."""
    if not space.is_bounded():
        raise InputError("tiles features need bounded observations. Use raw or quadratic.")
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    cells = tiles ** len(low)
    size = _allowed(tilings * cells + 1, "tiles")
    scale = (tiles - 1) / np.where(high > low, high - low, 1)  # one tile is spare, for the displacement
    displacements = np.outer(np.arange(tilings), 2 * np.arange(len(low)) + 1) % tilings / tilings
    strides, first_cells = tiles ** np.arange(len(low)), cells * np.arange(tilings)

    @lru_cache(maxsize=2)  # a state is met three times: on arriving, on acting and on leaving
    def encode(packed: bytes) -> np.ndarray:
        place = np.minimum(np.maximum(np.frombuffer(packed, np.float32), low), high) - low
        features = _ones_at((place * scale + displacements).astype(int).dot(strides) + first_cells, size)
        features[-1] = 1
        return features

    return Features(lambda observation: encode(observation.astype(np.float32).tobytes()), size, tilings + 1)
