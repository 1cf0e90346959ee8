import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as st

from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces

VECTOR = Box(-1, 1, (3,))


def test_uneven_bounds_are_reached_from_minus_one_and_one():
    spaces = Spaces(VECTOR, Box(np.float32([2, -1]), np.float32([5, 0])))
    actions = spaces.to_env(np.float32([[0, 0], [-1, 1], [7, -7]]))
    assert actions.tolist() == [[3.5, -0.5], [2, 0], [5, -1]]


@given(
    st.floats(-1e6, 1e6),
    st.floats(1e-3, 1e6),
    st.floats(-5, 5),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([(1,), (2, 3)]),
)
def test_any_action_lands_in_the_space(low, width, action, dtype, shape):
    box = Box(np.full(shape, low, dtype), np.full(shape, low + width, dtype), dtype=dtype)
    spaces = Spaces(VECTOR, box)
    assert box.contains(spaces.to_env(np.full((1, spaces.action_size), action, np.float32))[0])


def test_unbounded_dimensions_are_not_scaled():
    spaces = Spaces(VECTOR, Box(np.float32([-np.inf, 0, 0]), np.float32([np.inf, np.inf, 4])))
    assert not spaces.bounded
    assert spaces.to_env(np.float32([[9, -9, 0]])).tolist() == [[9, 0, 2]]


def test_discrete_actions_begin_at_their_start():
    assert Spaces(VECTOR, Discrete(3, start=-1)).to_env(np.arange(3)).tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("shape", "pixels", "planes_first"),
    [
        ((4, 84, 84), True, True),
        ((96, 96, 3), True, False),
        ((7, 7, 3), False, False),
        ((128,), False, False),
    ],
)
def test_images_are_recognised(shape, pixels, planes_first):
    spaces = Spaces.of("Task", Box(0, 255, shape, np.uint8), Discrete(2))
    assert (spaces.pixels, spaces.planes_first) == (pixels, planes_first)


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (Dict(x=VECTOR), Discrete(2), "Task has Dict observations"),
        (VECTOR, MultiDiscrete([2, 2]), "Task has MultiDiscrete actions"),
        (VECTOR, Box(0, 3, (1,), np.int64), "Task has a Box of integer actions"),
    ],
)
def test_unsupported_spaces_are_refused(observations, actions, message):
    with pytest.raises(InputError, match=message):
        Spaces.of("Task", observations, actions)
