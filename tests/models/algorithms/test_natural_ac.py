import linear_networks as linear
import numpy as np
import pytest
from gymnasium.spaces import Box
from linear_networks import PI

from acbench.benchmarks.reporting.published import curves_on, scores_on
from acbench.models.algorithms.natural_ac import NaturalAC
from acbench.models.critics import Batch
from acbench.models.policy_gradient import Signal
from acbench.wrappers.errors import fold
from acbench.wrappers.tasks import mdp

AVERAGE = mdp.CONTINUING.solve_average(PI)
FISHER = np.array([[0.173255, -0.070905], [-0.070905, 0.127865]])
GRADIENT = np.array([0.196798, -0.072881])
NATURAL = np.array([1.167602, 0.077487])


def on_the_mdp(scale=(1, 1), **settings):
    """The agent and an exact batch under average reward, with the features multiplied by `scale`."""
    agent = linear.make(
        NaturalAC, **{"gamma": 1, "gae_lambda": 0, "damping": 0, "cg_iterations": 2} | settings
    )
    del agent.actor.trainable_variables[1]  # the reference policy has no bias
    linear.set_policy(agent, mdp.THETA / scale)
    linear.set_values(agent, AVERAGE.values)
    rollout, weights, *_ = batch = linear.every_two_steps(mdp.CONTINUING, AVERAGE.visits)
    signal = agent.signal(batch)
    return (
        agent,
        Batch(rollout._replace(observations=rollout.observations * np.float32(scale)), weights),
        signal,
    )


def theta(agent):
    return linear.logit_weights(agent) @ (-1, 1)


def sized_by_kl(direction, curvature=FISHER):
    return direction * np.sqrt(2 * 0.01 / (direction @ curvature @ direction))


@pytest.mark.backend
def test_two_iterations_give_the_natural_gradient():
    agent, batch, signal = on_the_mdp()
    gradient, _, old, _ = agent.natural_step.gradient(batch, signal)
    assert np.asarray(gradient)[1::2] == pytest.approx(GRADIENT, abs=1e-5)
    products = [agent.natural_step.fisher_product(batch, old, unit) for unit in np.eye(4, dtype=np.float32)]
    assert np.array(products)[1::2, 1::2] == pytest.approx(FISHER, abs=1e-5)

    values, metrics = linear.values_of(agent), agent.improve(batch, signal)
    assert theta(agent) - mdp.THETA == pytest.approx(sized_by_kl(NATURAL), abs=1e-5)
    new = mdp.softmax_policy(theta(agent))
    assert float(metrics["kl"]) == pytest.approx(
        AVERAGE.visits @ (PI * np.log(PI / new)).sum(axis=1), abs=1e-6
    )
    assert float(metrics["kl"]) == pytest.approx(0.01, rel=0.1)
    assert np.array_equal(linear.values_of(agent), values)


def test_rescaling_a_feature_leaves_the_change_of_policy_alone():
    agent, batch, signal = on_the_mdp(scale=(1, 5))
    agent.improve(batch, signal)
    assert theta(agent) * (1, 5) - mdp.THETA == pytest.approx(sized_by_kl(NATURAL), abs=1e-5)


def test_damping_and_the_plain_gradient():
    """Each of theta's entries is the difference of two weights, which halves the damping that it feels."""
    damped = FISHER + 0.05 * np.eye(2)
    for iterations, direction in ((2, np.linalg.solve(damped, GRADIENT)), (0, GRADIENT)):
        agent, batch, signal = on_the_mdp(damping=0.1, cg_iterations=iterations)
        agent.improve(batch, signal)
        assert theta(agent) - mdp.THETA == pytest.approx(sized_by_kl(direction, damped), abs=1e-5)


def test_discounts_that_have_all_but_vanished():
    agent, batch, _ = on_the_mdp()
    for factor, step in ((0, 0), (1e-25, sized_by_kl(NATURAL))):
        faint = batch._replace(discounts=batch.discounts * np.float32(factor))
        assert np.isfinite(agent.improve(faint, agent.signal(faint))["kl"])
        assert theta(agent) - mdp.THETA == pytest.approx(step, abs=1e-5)


@pytest.mark.parametrize(("tries", "fraction"), [(0, 1), (1, 0), (3, 0.5)])
def test_the_line_search_halves_a_step_that_passes_the_kl_limit(tries, fraction):
    """A Gaussian's Fisher matrix is 2 in log sigma, and narrowing it costs more KL than that foresees."""
    agent = linear.make(NaturalAC, Box(-1, 1, (1,)), damping=0, max_kl=0.25, line_search=tries)
    zeros = np.zeros((1, 1, 2))
    batch = Batch(linear.rollout(zeros, [[[0]]], [[0]], zeros[0]), np.ones((1, 1), np.float32))
    assert agent.improve(batch, Signal(np.ones(1, np.float32)))["step_fraction"] == fraction
    assert np.log(agent.network(zeros[0]).policy.std).item() == pytest.approx(-0.5 * fraction, abs=1e-6)


def test_published_npg_results_are_matched_to_it():
    for published in (scores_on("Hopper-v5"), curves_on("Hopper-v5")):
        assert {one.algorithm for one in published if one.family == fold(NaturalAC.name)} == {"NPG"}
