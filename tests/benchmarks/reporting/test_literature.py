import numpy as np
import pytest

from acbench.benchmarks.reporting import frames, published
from acbench.benchmarks.reporting.definitions import DEFINITIONS
from acbench.benchmarks.reporting.literature import compare
from acbench.benchmarks.reporting.pools import make_pools
from acbench.wrappers.names import ATARI_57


def per_game(source, algorithm):
    scores = (score for game in ATARI_57 for score in published.scores_on(game))
    wanted = (published.sources()[source], algorithm)
    return {score.task: score.score for score in scores if (score.source, score.algorithm) == wanted}


@pytest.mark.parametrize(
    ("algorithm", "mean", "median"),
    [("A3C FF 1 day", 344.1, 68.2), ("A3C FF", 496.8, 116.6), ("A3C LSTM", 623.0, 112.6)],
)
def test_table_1_of_the_a3c_paper_follows_from_its_games(algorithm, mean, median):
    scales = dict(published.human_scale("human_starts"))
    # Random play beats the human on this game; the paper's summary is recovered only with random at 0.
    scales["video_pinball"] = (0, scales["video_pinball"][1])
    scores = per_game("mnih2016", algorithm)
    percent = [100 * published.normalise(scores[game], scales[game]) for game in ATARI_57]
    assert (np.mean(percent), np.median(percent)) == pytest.approx((mean, median), abs=0.15)


def test_dqn_has_its_published_median_and_a_near_atari5_estimate(write_run, scored):
    for game, score in per_game("wang2016_noop", "DQN").items():
        write_run(score, env=game)
    metrics = frames.aggregate(make_pools(scored())).set_index("metric")["value"]
    assert (metrics["median"], metrics["atari5"]) == pytest.approx((0.791, 0.898), abs=0.001)


def test_every_shipped_figure_has_a_protocol_and_a_definition():
    for task in [*ATARI_57, "HalfCheetah-v5", "CartPole-v1", "AntBulletEnv-v0"]:
        assert published.scores_on(task)
        for score in published.scores_on(task):
            assert score.definition in DEFINITIONS and score.budget > 0
            assert score.source.protocol or task not in ATARI_57
        assert all(curve.source.curve for curve in published.curves_on(task))


@pytest.fixture
def against(scored):
    return lambda source: frames.literature(compare(scored()[0].row)).query("source == @source").iloc[0]


@pytest.mark.parametrize(("level", "verdict"), [(21, "above"), (19.5, "within the spread"), (15, "below")])
def test_we_are_scored_the_way_the_source_scored(write_run, against, level, verdict):
    for seed, offset in enumerate([-0.5, 0, 0.5]):
        write_run(-21, episodes=[-21] * 50 + [level + offset] * 100, env="pong", steps=10**7, seed=seed)
    line = against("Schulman 2017")
    assert (line["published_mean"], line["mean"], line["verdict"]) == (19.7, level, verdict)


@pytest.mark.parametrize(
    ("ours", "source", "reason"),
    [
        ({"steps": 10**6}, "SB3 Zoo", "another budget"),
        ({"protocol": "sticky"}, "SB3 Zoo", "no-op starts"),
        ({"algorithm": "a3c"}, "Mnih 2016", "human starts, another budget"),
        ({"algorithm": "a3c"}, "SB3 Zoo", "another algorithm"),
        ({"settings": {"joystick": True}}, "SB3 Zoo", "other observations or actions"),
        ({"settings": {"max_frames": 99}, "overrides": {"max_frames": 99}}, "SB3 Zoo", "another time limit"),
        ({}, "Schulman 2017", "our runs have no score by last 100 training episodes"),
    ],
)
def test_what_is_not_comparable_says_why(write_run, against, ours, source, reason):
    write_run(20, **{"env": "pong", "steps": 10**7} | ours)
    assert against(source)[["verdict", "reason"]].tolist() == ["not comparable", reason]


def test_another_task_version_is_shown_without_a_verdict(write_run, against):
    ours = {"algorithm": "ddpg", "env": "HalfCheetah-v5", "steps": 10**6}
    write_run(evaluations={500_000: [9000], 10**6: [1000]}, **ours)
    write_run(evaluations={500_000: [5000], 10**6: [8000]}, seed=1, **ours)
    peak = against("Fujimoto 2018")
    assert (peak["mean"], peak["published_mean"], peak["position"]) == (7000, 3305.6, "above")
    assert (peak["verdict"], peak["reason"]) == ("not comparable", "another task version")
    assert against("ChainerRL")["mean"] == 8500


def test_a_short_run_is_compared_with_a_published_curve_at_its_own_budget(write_run, against):
    write_run(episodes=[-21] * 95 + [0] * 105, env="pong", steps=10**6)
    line = against("SB3 logs")
    assert (line["mean"], line["published_budget"], line["verdict"]) == (0, 4e6, "above")
    assert line["published_mean"] == pytest.approx(-20.3, abs=0.5)


def test_a_difference_of_rounding_is_no_verdict(write_run, against):
    write_run(episodes=[19.695], env="pong", steps=10**7)
    assert against("Schulman 2017")["verdict"] == "within the spread"
