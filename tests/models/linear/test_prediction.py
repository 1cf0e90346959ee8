from contextlib import closing

import numpy as np
import pytest
from linear_checks import (
    CONTINUING_ID,
    POLICY,
    expected_change,
    frozen_change,
    learn,
    make_agent,
    mdp_steps,
    read,
)
from numpy.testing import assert_allclose

from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import make_plan
from acbench.wrappers.tasks.baird import BAIRD, PREDICTION
from acbench.wrappers.tasks.mdp import CONTINUING, FEATURES

BAIRD_ID = "acbench/Baird-v0"
ANY_STEP = 0, 0, 0.0, 0
UNIFORM = np.full((3, 2), 0.5)


def on_baird(**settings):
    return make_agent("off-policy-td", BAIRD_ID, **settings)


def errors(agent):
    found = []
    for error in ("value", "pbe"):
        measuring = on_baird(error=error)
        measuring.w = agent.w
        found.append(measuring.error())
    return found


def test_the_errors_at_the_start():
    assert errors(on_baird()) == pytest.approx((5.318, 8.221), abs=5e-4)


@pytest.mark.parametrize(
    ("variant", "step_size", "value", "pbe"),
    [
        ("td", 0.01, pytest.approx(581.36, abs=0.005), pytest.approx(98.37, abs=0.005)),
        ("tdc", 0.005, pytest.approx(1.9355, abs=5e-5), pytest.approx(0.00738, abs=5e-6)),
        ("gtd2", 0.005, pytest.approx(1.9353, abs=5e-5), pytest.approx(0.00738, abs=5e-6)),
        ("etd", 0.03, pytest.approx(0, abs=1e-10), pytest.approx(0, abs=1e-10)),
    ],
)
def test_a_thousand_expected_updates(variant, step_size, value, pbe):
    agent = on_baird(variant=variant, step_size=step_size, expected=True)
    for _ in range(1000):
        learn(agent, *ANY_STEP)
    assert errors(agent) == [value, pbe]


def test_the_expected_td_update_has_an_unstable_direction():
    agent, columns = on_baird(variant="td", step_size=1, expected=True), []
    for agent.w in np.eye(8):
        columns.append(-frozen_change(agent, "w", *ANY_STEP))
    assert np.linalg.eigvals(columns).real.min() == pytest.approx(-0.23925, abs=1e-5)


@pytest.mark.parametrize("variant", ["td", "gtd2", "tdc"])
def test_sampled_updates_average_to_the_expected_one(variant):
    sampled, expected = (on_baird(variant=variant, expected=flag) for flag in (False, True))
    sampled.h[:] = expected.h[:] = np.arange(8)
    steps = mdp_steps(BAIRD, BAIRD.start, PREDICTION.behaviour)
    assert_allclose(expected_change(sampled, "w h", steps), frozen_change(expected, "w h", *ANY_STEP))


@pytest.mark.parametrize(("variant", "lam"), [("td", 0.7), ("etd", 0), ("etd", 0.5)])
def test_sampled_traces_average_to_the_expected_update(variant, lam):
    settings = {"variant": variant, "trace_lambda": lam, "gamma": 0.7, "step_size": 1}
    agent = make_agent("off-policy-td", CONTINUING_ID, **settings)
    env, changes = make_plan("off-policy-td", CONTINUING_ID).task.spec.make().unwrapped, []
    state = env.reset(seed=0)[0]
    for _ in range(8000):
        action = agent.act(np.array([state]))[0]
        next_state, reward, *_ = env.step(action)
        changes.append(frozen_change(agent, "w", state, action, reward, next_state))
        state = next_state
    batches = np.reshape(changes, (40, -1, 2)).mean(axis=1)  # long enough to be independent
    exact = frozen_change(
        make_agent("off-policy-td", CONTINUING_ID, expected=True, **settings), "w", *ANY_STEP
    )
    assert (abs(batches.mean(axis=0) - exact) < 4 * batches.std(axis=0) / np.sqrt(40)).all()


def test_the_follow_on_trace_uses_the_previous_ratio_and_restarts_with_the_episode():
    agent = make_agent("off-policy-td", CONTINUING_ID, variant="etd", gamma=0.9, step_size=1)
    rho = POLICY / UNIFORM
    frozen_change(agent, "w", 0, 1, 0.0, 1)
    assert_allclose(
        frozen_change(agent, "w", 1, 0, 1.0, 1, False, True), (0, rho[1, 0] * (0.9 * rho[0, 1] + 1))
    )
    assert_allclose(frozen_change(agent, "w", 1, 0, 1.0, 1), (0, rho[1, 0]))


def test_only_a_terminal_stops_the_bootstrap():
    agent = on_baird(variant="td", step_size=1, gamma=0.5)
    timed_out, ended = (frozen_change(agent, "w", 0, 1, 0.0, 6, terminal, True) for terminal in (False, True))
    assert_allclose(timed_out, 7 * (6 - 3) * BAIRD.features[0])
    assert_allclose(ended, 7 * (0 - 3) * BAIRD.features[0])


def test_with_lambda_1_the_fit_is_the_best_that_the_features_allow():
    settings = {"variant": "td", "trace_lambda": 1, "gamma": 0.9, "step_size": 0.5, "expected": True}
    agent = make_agent("off-policy-td", CONTINUING_ID, **settings)
    for _ in range(200):
        learn(agent, *ANY_STEP)
    root = np.sqrt(CONTINUING.stationary(UNIFORM))
    best, residual, *_ = np.linalg.lstsq(
        root[:, None] * FEATURES, root * CONTINUING.solve(POLICY, 0.9).values
    )
    assert_allclose(read(agent, "w"), best)
    assert agent.error() == pytest.approx(np.sqrt(residual[0]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("variant", "diverges"), [("td", True), ("tdc", False), ("gtd2", False)])
def test_from_samples_td_diverges_and_the_gradient_methods_do_not(variant, diverges, seed):
    settings = {"variant": variant, "error": "pbe", "step_size": 0.01 if variant == "td" else 0.005}
    plan = make_plan("off-policy-td", BAIRD_ID, seed=seed, settings=settings)
    with closing(Learner(plan, threads=1)) as learner:
        start = learner.agent.error()
        for _ in range(1000):
            learner.advance()
        assert learner.agent.error() > 5 * start if diverges else learner.agent.error() < start / 2
