import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from acbench.benchmarks.reporting import statistics

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
CHECK = [np.array([0.0, 1, 2, 3]), np.array([1.0, 2, 3, 20])]


def random_matrix(seed, tasks, seeds):
    """Rounded, so that there are ties."""
    return np.random.default_rng(seed).lognormal(size=(tasks, seeds)).round(1)


def test_the_check_values():
    assert statistics.aggregates(CHECK).value == pytest.approx([2, 4, 4, 0.125])
    assert statistics.profile(CHECK, np.array([1.0])).value == pytest.approx([0.625])
    assert statistics.improvement(CHECK, CHECK).value == pytest.approx(0.5)


def test_identical_runs_give_no_width_and_one_seed_no_interval():
    same = statistics.aggregates([np.full(3, 0.3), np.full(3, 0.9)])
    assert same.low == pytest.approx(same.value) and same.high == pytest.approx(same.value)
    assert np.isnan(statistics.aggregates([np.array([1.0]), np.array([1.0, 2.0])]).low).all()
    assert np.isnan(statistics.summarise(np.array([1.0]))[1:]).all()


@quick
@given(st.integers(0, 99), st.integers(1, 6), st.integers(1, 7))
def test_point_estimates_match_scipy(seed, tasks, seeds):
    x, y = random_matrix(seed, tasks, seeds), random_matrix(seed + 1, tasks, seeds + 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statistics, "AGGREGATE_DRAWS", 10)
        found = statistics.aggregates(list(x)).value
    expected = stats.trim_mean(x, 0.25, axis=None), x.mean(), np.median(x.mean(1)), 1 - x.clip(max=1).mean()
    assert found == pytest.approx(expected)
    wins = stats.mannwhitneyu(x, y, axis=1, method="asymptotic").statistic / (seeds * (seeds + 1))
    assert statistics.improvement(list(x), list(y)).value == pytest.approx(wins.mean())


@quick
@given(st.integers(0, 99), st.integers(2, 12))
def test_the_interval_over_seeds_matches_scipy(seed, seeds):
    scores = np.random.default_rng(seed).normal(size=seeds)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert statistics.summarise(scores)[1:] == pytest.approx((stats.tstd(scores), *expected))


def test_the_bootstrap_matches_scipys_on_separate_tasks():
    sample = list(random_matrix(0, 4, 8) + np.arange(4)[:, None] * 0.5)

    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis=axis)

    expected = stats.bootstrap(sample, iqm, n_resamples=20_000, method="percentile", random_state=1)
    found = statistics.aggregates(sample)
    assert (found.low[0], found.high[0]) == pytest.approx(expected.confidence_interval, abs=0.03)


def test_a_task_with_more_seeds_counts_no_more():
    ragged = statistics.aggregates([np.zeros(2), np.ones(10)])
    assert ragged.value == pytest.approx([0.5] * 4)
