import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acbench.models import returns
from acbench.models.backend import compiled, keras, ops

pytestmark = pytest.mark.backend

SECOND = [False, True, False, False]
NEVER = [False] * 4


def column(values, dtype="float32"):
    return ops.convert_to_tensor(np.array(values, dtype)[:, None])


@pytest.mark.parametrize(
    ("lam", "terminal", "last", "second_next_value", "expected"),
    [
        (0.0, NEVER, NEVER, 0.2, [1.4, -0.82, 2.16, 1.32]),
        (1.0, NEVER, NEVER, 0.2, [3.37388, 2.1932, 3.348, 1.32]),
        (0.5, NEVER, NEVER, 0.2, [1.588685, 0.4193, 2.754, 1.32]),
        (0.5, SECOND, SECOND, np.nan, [0.95, -1, 2.754, 1.32]),
        (0.5, NEVER, SECOND, 3, [2.165, 1.7, 2.754, 1.32]),
    ],
)
def test_advantages_worked_by_hand(lam, terminal, last, second_next_value, expected):
    arrays = map(column, ([1, 0, 2, 1], [0.5, 1, 0.2, 0.4], [1, second_next_value, 0.4, 0.8]))
    advantages = returns.advantages(*arrays, column(terminal, bool), column(last, bool), 0.9, lam)
    np.testing.assert_allclose(np.asarray(advantages)[:, 0], expected, atol=1e-5)


def weighted_n_step_advantages(rewards, values, next_values, terminal, last, gamma, lam):
    """GAE by definition: n-step advantages weighted by (1 - lam) lam^(n - 1), the last taking the rest."""
    result = np.zeros(rewards.shape)
    for start, env in np.ndindex(rewards.shape):
        earned = 0.0
        for n, time in enumerate(range(start, len(rewards))):
            earned += gamma**n * rewards[time, env]
            target = earned + gamma ** (n + 1) * next_values[time, env] * (not terminal[time, env])
            ends = last[time, env] or time == len(rewards) - 1
            result[start, env] += lam**n * (1 if ends else 1 - lam) * (target - values[start, env])
            if ends:
                break
    return result


@pytest.fixture(scope="module")
def advantages():
    return compiled(returns.advantages)


@pytest.mark.parametrize("length", [1, 5, 40])  # 40 is too long to be unrolled
@given(seed=st.integers(0, 2**32), gamma=st.floats(0, 1, width=32), lam=st.floats(0, 1, width=32))
def test_advantages_match_their_definition(advantages, length, seed, gamma, lam):
    rng = np.random.default_rng(seed)
    chance = rng.random((length, 2))
    terminal, last = chance < 0.05, chance < 0.1
    rewards, values, next_values = rng.standard_normal((3, length, 2), np.float32)
    next_values[:-1] = np.where(last[:-1], next_values[:-1], values[1:])
    arrays = rewards, values, next_values, terminal, last
    np.testing.assert_allclose(
        advantages(*arrays, np.float32(gamma), np.float32(lam)),
        weighted_n_step_advantages(*arrays, gamma, lam),
        atol=1e-4,
    )


def test_shapes_that_would_broadcast_are_refused():
    flat, flags = np.zeros(4, np.float32), np.zeros(4, bool)
    with pytest.raises(ValueError, match="would broadcast"):
        returns.advantages(flat, flat[:, None], flat, flags, flags, 0.9, 1.0)


def test_the_huber_loss_is_twice_keras():
    errors = column([-3, -1, -0.5, 0, 0.25, 2])
    np.testing.assert_allclose(
        np.asarray(returns.critic_loss(errors, "huber"))[:, 0], 2 * keras.losses.huber(0 * errors, errors)
    )


def test_equal_advantages_standardise_to_zero():
    assert not np.asarray(returns.standardise(column([2, 2]))).any()
