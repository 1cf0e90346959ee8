import subprocess
import sys

import numpy as np
import pytest

from acbench.benchmarks.studies import estimators
from acbench.benchmarks.studies.estimator_measurement import measure
from acbench.benchmarks.studies.estimator_tasks import sample_lqr, sample_mdp
from acbench.wrappers.errors import AcbenchError

BIASED_WITH_ANY_CRITIC = ["the same without gamma^t", "conservative", "aggressive"]


@pytest.fixture(scope="module")
def table():
    return measure(episodes=8000).assign(backend="a backend", hardware="a machine")


def row(table, task, estimator, critic):
    return table.set_index(["task", "estimator", "critic"]).loc[task, estimator, critic]


@pytest.mark.parametrize(
    ("sample", "gradient"), [(sample_mdp, (0.349306, -0.426092)), (sample_lqr, (-1.171895,))]
)
def test_the_exact_gradients(sample, gradient):
    assert sample(1, np.random.default_rng(0)).gradient == pytest.approx(gradient, abs=1e-6)


def test_what_theory_calls_unbiased_is(table):
    needs_no_critic = table["estimator"] == "reward-to-go - V"
    sound = (table["critic"] != "halved") & ~table["estimator"].isin(BIASED_WITH_ANY_CRITIC)
    unbiased = table[sound | needs_no_critic]
    assert len(unbiased) == 33
    assert (unbiased["bias"] < 4 * unbiased["standard_error"]).all()


@pytest.mark.parametrize(
    ("task", "estimator", "critic", "bias"),
    [
        (
            "mdp",
            "the same without gamma^t",
            "exact",
            np.hypot(0.208291, 0.155984) / np.hypot(0.349306, 0.426092),
        ),
        ("mdp", "Q(s, a)", "halved", 0.5),
        ("lqr", "compatible", "halved", 0.5),
        # Of dQ/da = (0.5 - 0.45 * 0.65 * 2 K) s at the mean, the critic's part is halved; K = 1.815248.
        ("lqr", "lambda = 0", "halved", 0.5 * 0.585 * 1.815248 / 0.561920),
    ],
)
def test_biases_match_their_closed_forms(table, task, estimator, critic, bias):
    measured = row(table, task, estimator, critic)
    assert measured["bias"] == pytest.approx(bias, abs=4 * measured["standard_error"])
    assert measured["bias"] > 4 * measured["standard_error"]


@pytest.mark.parametrize("task", ["mdp", "lqr"])
def test_each_step_of_the_argument_lowers_the_variance(table, task):
    steps = [("total return", "none"), ("reward-to-go", "none")]
    steps += [(name, "exact") for name in ("reward-to-go - V", "lambda = 0.8", "lambda = 0", "compatible")]
    assert np.all(np.diff([row(table, task, *step)["variance"] for step in steps]) < 0)


def test_the_figure_shows_every_row(table):
    panels = estimators.draw(table).axes
    drawn = np.concatenate([line.get_xdata() for panel in panels[::2] for line in panel.lines])
    assert sorted(drawn) == sorted(table["variance"])


def test_the_runner_s_process_stays_free_of_keras():
    code = f"import sys, {estimators.__name__}; assert not {{'keras', 'tensorflow'}} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_failed_measurement_is_an_error_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with pytest.raises(AcbenchError, match="could not be measured"):
        estimators.run(tmp_path)
    assert not list(tmp_path.iterdir())
