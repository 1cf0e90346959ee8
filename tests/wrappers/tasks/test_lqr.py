import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acbench.wrappers.errors import InputError
from acbench.wrappers.tasks.lqr import Solution, optimal_theta


def test_the_deterministic_policy():
    exact = Solution(-0.5)
    found = exact.curvature, exact.action_slope, exact.objective, exact.gradient
    assert found == pytest.approx((1.815248, -0.561920, -1.978620, -0.988290), abs=1e-6)


def test_the_gaussian_policy():
    exact = Solution(-0.5, std=0.3)
    assert (exact.objective, exact.gradient) == pytest.approx((-2.796208, -1.171895), abs=1e-6)


def test_the_optimum():
    best = Solution(optimal_theta())
    assert (best.theta, best.objective, best.gradient) == pytest.approx((-0.780900, -1.856063, 0), abs=1e-6)


@given(theta=st.floats(-3, 0), std=st.floats(0, 1), gamma=st.floats(0, 0.95), state=st.floats(-3, 3))
def test_gradients_match_finite_differences_and_v_is_the_mean_of_q(theta, std, gamma, state):
    exact, above, below = (Solution(theta + h, std, gamma) for h in (0, 1e-5, -1e-5))
    assert exact.gradient == pytest.approx((above.objective - below.objective) / 2e-5, rel=1e-5, abs=1e-6)
    up, down = (exact.action_value(state, theta * state + h) for h in (1e-5, -1e-5))
    assert exact.action_slope * state == pytest.approx((up - down) / 2e-5, abs=1e-6)
    two_points = theta * state + np.array([std, -std])  # exact for a quadratic
    assert exact.action_value(state, two_points).mean() == pytest.approx(exact.value(state))


def test_an_unstable_policy_has_no_solution():
    with pytest.raises(InputError, match="infinite"):
        Solution(1.0)


def test_sampled_episodes_have_the_exact_return():
    env, exact = gymnasium.make("acbench/LQR-v0").unwrapped, Solution(-0.5)
    env.reset(seed=0)
    errors = []
    for _ in range(200):
        state = env.reset()[0]
        errors.append(-exact.value(float(state[0])))
        for time in range(100):
            state, reward, *_ = env.step(-0.5 * state)
            errors[-1] += 0.9**time * reward
    assert abs(np.mean(errors)) < 4 * np.std(errors) / np.sqrt(len(errors))
