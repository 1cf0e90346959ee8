"""Whole runs of the linear methods, and what they refuse."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import acbench
from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import make_plan
from acbench.wrappers.tasks import lqr
from acbench.wrappers.tasks.mdp import CONTINUING

MDP, LQR, BANDIT = "acbench/SmallMDPContinuing-v0", "acbench/LQR-v0", "acbench/Bandit10-v0"


def final_score(folder, algorithm, env, steps, **options):
    return acbench.train(
        algorithm, env, steps=steps, out=folder, quiet=True, threads=1, **options
    ).final_score


@pytest.mark.parametrize(
    ("algorithm", "preset", "settings"),
    [
        ("linear-ac", "average-reward", {"critic_lambda": 0.5, "actor_lambda": 0.5}),
        ("linear-ac", "off-pac", {}),
        ("linear-ac", "paper", {"critic": "q", "gamma": 0.8}),
        ("compatible-ac", "average-reward", {}),
        *(
            ("linear-natural-ac", "average-reward", {"variant": name})
            for name in ("fisher", "advantage", "both")
        ),
    ],
)
def test_learns_most_of_the_way_from_random_to_optimal_on_the_small_mdp(
    tmp_path, algorithm, preset, settings
):
    random = CONTINUING.solve_average(np.full((3, 2), 0.5)).objective
    best = max(CONTINUING.solve_average(np.eye(2)[list(choice)]).objective for choice in np.ndindex(2, 2, 2))
    settings = settings | {"eval_greedy": False, "final_episodes": 20}
    score = final_score(tmp_path, algorithm, MDP, 10_000, preset=preset, settings=settings) / 100
    assert score > random + 0.7 * (best - random)


@pytest.mark.parametrize("algorithm", ["dpg", "compatible-ac"])
def test_cuts_the_cost_of_the_bandit_tenfold(tmp_path, algorithm):
    start = -make_plan(algorithm, BANDIT).task.spec.make().unwrapped.step(np.zeros(10))[1]
    assert -final_score(tmp_path, algorithm, BANDIT, 2_000) < start / 10


@pytest.mark.parametrize("algorithm", ["dpg", "linear-ac"])
def test_holds_the_pendulum_up_with_tile_coding(tmp_path, algorithm):
    """Doing nothing leaves it hanging, at a reward near -1 a step."""
    settings = {"actor_step": 0.03, "critic_step": 0.3, "eval_every": 0, "final_episodes": 1}
    assert final_score(tmp_path, algorithm, "acbench/Pendulum-v0", 20_000, settings=settings) / 5_000 > 0.9


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        *((name, {}) for name in ("linear-ac", "compatible-ac", "linear-natural-ac")),
        *(("dpg", {"variant": name}) for name in ("on-policy", "opdac", "copdac-q", "copdac-gq")),
    ],
)
def test_learns_most_of_the_way_from_doing_nothing_to_optimal_on_the_lqr(algorithm, settings):
    with closing(
        Learner(make_plan(algorithm, LQR, settings=settings | {"gamma": 0.9}), threads=1)
    ) as learner:
        for _ in range(10_000):
            learner.advance()
        slope = lqr.ACTION_LIMIT * learner.agent.actor.theta[0, 0]
    idle, learned, best = (lqr.Solution(theta).objective for theta in (0, slope, lqr.optimal_theta()))
    assert learned > idle + 0.7 * (best - idle)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("algorithm", "env", "settings"),
    [
        ("linear-ac", MDP, {"critic_step": 100}),
        ("dpg", LQR, {"critic_step": 100}),
        ("compatible-ac", BANDIT, {"actor_step": 1e6}),
        ("off-policy-td", "acbench/Baird-v0", {"variant": "td", "step_size": 1e3}),
    ],
)
def test_a_diverging_run_says_so(tmp_path, algorithm, env, settings):
    with pytest.raises(acbench.AcbenchError, match="diverged"):
        final_score(tmp_path, algorithm, env, 2_000, settings=settings)


@pytest.mark.parametrize(
    ("algorithm", "env", "settings", "message"),
    [
        ("linear-ac", "pong", {}, "images"),
        ("linear-ac", "CartPole-v1", {"features": "tiles"}, "bounded"),
        ("linear-ac", "CartPole-v1", {"features": "task"}, "no features of its own"),
        ("linear-ac", "CartPole-v1", {"features": "one-hot"}, "do not fit Box"),
        ("linear-ac", "Acrobot-v1", {"features": "tiles"}, "over 1,000,000"),
        ("linear-ac", MDP, {"features": "raw"}, "Use one-hot"),
        ("linear-ac", MDP, {"reward_step": 0.1}, "gamma=1"),
        ("linear-ac", MDP, {"scale_score": True}, "continuous"),
        ("linear-ac", MDP, {"critic": "q", "off_policy": True}, "neither"),
        ("linear-ac", LQR, {"critic": "q"}, "discrete"),
        (
            "linear-natural-ac",
            "acbench/PuddleWorld-v0",
            {"variant": "fisher", "tilings": 20},
            "4,002 parameters",
        ),
        ("dpg", MDP, {}, "continuous"),
        ("dpg", LQR, {"variant": "opdac", "natural": True}, "compatible"),
        ("dpg", LQR, {"full_correction": True}, "copdac-gq"),
        ("dpg", LQR, {"noise_std": 0}, "learns nothing"),
        ("dpg", BANDIT, {"variant": "opdac"}, "batch_size"),
        ("off-policy-td", "CartPole-v1", {}, "known model"),
        ("off-policy-td", MDP, {"gamma": 1}, "never ends"),
        ("off-policy-td", MDP, {"trace_lambda": 0.5}, "td or etd"),
    ],
)
def test_refusals_name_the_cause(algorithm, env, settings, message):
    with pytest.raises(acbench.InputError, match=message):
        make_plan(algorithm, env, settings=settings)


def test_a_run_loads_no_deep_learning_framework(tmp_path):
    script = (
        f"import sys, acbench; acbench.train('dpg', {LQR!r}, steps=50, out={str(tmp_path)!r}, quiet=True);"
        "assert not {'keras', 'tensorflow', 'jax'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
