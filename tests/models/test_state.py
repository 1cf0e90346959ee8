import copy
from collections import deque
from typing import NamedTuple

import numpy as np
import pytest

from acbench.models.settings import Settings
from acbench.models.state import Stateful


class Pair(NamedTuple):
    count: int
    values: np.ndarray


class Holder(Stateful):
    transient = ("scratch",)

    def __init__(self, **attributes):
        vars(self).update(attributes)


def holder(seed):
    rng = np.random.default_rng(seed)
    inner = Holder(rate=np.float32(rng.random()), table={"a": rng.random(2)})
    return Holder(rng=rng, inner=[inner], pair=Pair(seed, rng.random(3)), log=[0.5] * seed, scratch=seed)


def test_restoring_brings_back_nested_state_and_keeps_shared_objects():
    original, other = holder(1), holder(2)
    rng, inner = other.rng, other.inner[0]
    other.restore(copy.deepcopy(original.snapshot()))
    assert rng.random() == original.rng.random()
    np.testing.assert_equal(vars(inner), vars(original.inner[0]))
    np.testing.assert_equal(other.pair._asdict(), original.pair._asdict())
    assert (other.log, other.scratch) == ([0.5], 2)


def test_functions_and_settings_are_not_state():
    assert Holder(function=len, settings=Settings(), step=3).snapshot() == {"step": 3}


def test_what_cannot_be_saved_is_named():
    with pytest.raises(TypeError, match=r"Holder\.recent holds a deque"):
        Holder(recent=[deque()]).snapshot()
