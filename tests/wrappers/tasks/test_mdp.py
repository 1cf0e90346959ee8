import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from acbench.wrappers.tasks.mdp import CONTINUING, EPISODIC, THETA, softmax_policy, softmax_scores

OBJECTIVES = {
    "episodic": lambda policy: EPISODIC.solve(policy, 1.0),
    "episodic discounted": lambda policy: EPISODIC.solve(policy, 0.9),
    "continuing discounted": lambda policy: CONTINUING.solve(policy, 0.9),
    "average reward": CONTINUING.solve_average,
}
POLICY = softmax_policy(THETA)


@pytest.mark.parametrize(
    ("name", "objective", "gradient"),
    [
        ("episodic", 3.700517, (0.475041, -0.653544)),
        ("episodic discounted", 2.738951, (0.349306, -0.426092)),
        ("continuing discounted", 9.000536, (1.746537, -0.790957)),
        ("average reward", 0.946099, (0.196798, -0.072881)),
    ],
)
def test_objectives_and_gradients(name, objective, gradient):
    solution = OBJECTIVES[name](POLICY)
    assert solution.objective == pytest.approx(objective, abs=1e-6)
    assert_allclose(solution.gradient(softmax_scores(THETA)), gradient, atol=1e-6)


@pytest.mark.parametrize("solve", OBJECTIVES.values(), ids=OBJECTIVES)
@given(theta=st.tuples(st.floats(-3, 3), st.floats(-3, 3)).map(np.array))
def test_the_policy_gradient_theorem_matches_finite_differences(solve, theta):
    differences = [
        (solve(softmax_policy(theta + h)).objective - solve(softmax_policy(theta - h)).objective) / 2e-5
        for h in 1e-5 * np.eye(2)
    ]
    assert_allclose(solve(softmax_policy(theta)).gradient(softmax_scores(theta)), differences, atol=1e-6)


def test_values_of_the_continuing_task():
    solution = CONTINUING.solve(POLICY, 0.9)
    assert_allclose(CONTINUING.stationary(POLICY), (0.435523, 0.233005, 0.331473), atol=1e-6)
    assert_allclose(solution.values, (9.000536, 9.360994, 10.136284), atol=1e-6)
    q = [[9.197806, 8.880886], [8.262689, 10.843551], [7.918221, 11.132924]]
    assert_allclose(solution.action_values, q, atol=1e-6)
    best = [[15.575854, 15.415806], [14.947577, 17.640985], [14.190627, 17.204130]]
    assert_allclose(CONTINUING.optimal_action_values(0.9), best, atol=1e-6)
    assert_allclose(CONTINUING.solve_average(POLICY).values, (-0.450739, -0.101421, 0.663520), atol=1e-6)


def test_the_objective_weights_rewards_by_visits_and_not_action_values():
    solution = EPISODIC.solve(POLICY, 1.0)
    weights = solution.visits[:, None] * POLICY
    assert (weights * EPISODIC.rewards).sum() == pytest.approx(solution.objective)
    assert (weights * solution.action_values).sum() == pytest.approx(15.98, abs=0.005)


def test_sampled_episodes_have_the_exact_return_and_length():
    env, rng = gymnasium.make("acbench/SmallMDP-v0"), np.random.default_rng(0)
    env.reset(seed=0)
    totals = np.zeros((4000, 2))
    for total in totals:
        state, terminal = env.reset()[0], False
        while not terminal:
            state, reward, terminal, _, _ = env.step(int(rng.random() < POLICY[state, 1]))
            total += reward, 1
    exact = EPISODIC.solve(POLICY, 1.0)
    errors = totals.mean(axis=0) - (exact.objective, exact.visits.sum())
    assert (abs(errors) < 4 * totals.std(axis=0) / np.sqrt(len(totals))).all()
