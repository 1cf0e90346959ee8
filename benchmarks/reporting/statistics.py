"""Intervals over seeds, and the aggregates of Agarwal et al. 2021 (arXiv:2108.13264).

A sample is one array of seeds' scores for each task. A bootstrap draw is held as a weight on each score,
so that no draw is ever sorted, and so that every task counts equally however many seeds it has.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

Sample = Sequence[np.ndarray]

AGGREGATE_DRAWS = 50_000
CURVE_DRAWS = 2_000
METRICS = ("iqm", "mean", "median", "optimality_gap")
_WEIGHTS_AT_ONCE = 2**17  # few enough to stay in the processor's cache


class Estimate(NamedTuple):
    """Values with their 95% intervals, which are NaN where there is only one seed."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Summary(NamedTuple):
    mean: float
    std: float
    ci_low: float
    ci_high: float


def mean_interval(scores: np.ndarray) -> Estimate:
    """The mean over the first axis, which is seeds, with Student's t interval."""
    seeds, mean = len(scores), scores.mean(axis=0)
    margin = (
        stdtrit(seeds - 1, 0.975) * scores.std(axis=0, ddof=1) / math.sqrt(seeds) if seeds > 1 else np.nan
    )
    return Estimate(mean, mean - margin, mean + margin)


def summarise(scores: np.ndarray) -> Summary:
    if not len(scores):
        return Summary(*[math.nan] * 4)
    mean, low, high = map(float, mean_interval(scores))
    return Summary(mean, float(scores.std(ddof=1)) if len(scores) > 1 else math.nan, low, high)


def aggregates(sample: Sample) -> Estimate:
    """The METRICS, in order."""
    scores = np.concatenate(sample)
    order = np.argsort(scores)
    trimmed = len(scores) // 4 / len(scores) * len(sample)

    def statistic(weights: np.ndarray) -> np.ndarray:
        reached = weights.take(order, axis=1).cumsum(axis=1).clip(trimmed, len(sample) - trimmed)
        iqm = np.diff(reached, axis=1, prepend=trimmed) @ scores[order] / (len(sample) - 2 * trimmed)
        means = _task_sums(weights * scores, sample)
        gap = weights @ np.maximum(1 - scores, 0) / len(sample)
        return np.column_stack([iqm, means.mean(axis=1), np.median(means, axis=1), gap])

    return _bootstrap(statistic, [sample], AGGREGATE_DRAWS)


def profile(sample: Sample, thresholds: np.ndarray) -> Estimate:
    """The fraction of scores strictly above each threshold."""
    above = (np.concatenate(sample)[:, None] > thresholds) / len(sample)
    return _bootstrap(lambda weights: weights @ above, [sample], CURVE_DRAWS)


def improvement(ours: Sample, theirs: Sample) -> Estimate:
    """The chance that a run of `ours` beats one of `theirs` on a random task; a tie counts half."""
    wins = [(1 + np.sign(x[:, None] - y)) / 2 for x, y in zip(ours, theirs, strict=True)]

    def statistic(our_weights: np.ndarray, their_weights: np.ndarray) -> np.ndarray:
        tasks = zip(_by_task(our_weights, ours), wins, _by_task(their_weights, theirs), strict=True)
        return np.mean([(x @ won * y).sum(axis=1) for x, won, y in tasks], axis=0)

    return _bootstrap(statistic, [ours, theirs], CURVE_DRAWS)


def atari5(sample: Sample, coefficients: np.ndarray) -> Estimate:
    """The 57-game median, estimated from five games' human-normalised scores (Aitchison et al. 2023)."""
    scores = np.concatenate(sample)

    def statistic(weights: np.ndarray) -> np.ndarray:
        percent = 100 * _task_sums(weights * scores, sample).clip(min=0)
        return (10 ** (np.log10(1 + percent) @ coefficients) - 1) / 100

    return _bootstrap(statistic, [sample], AGGREGATE_DRAWS)


def _bootstrap(statistic: Callable[..., np.ndarray], samples: list[Sample], draws: int) -> Estimate:
    """The percentile interval from resampling seeds within each task."""
    value = statistic(*(1 / _seeds_of_each_score(sample)[None] for sample in samples))[0]
    if any(len(task) < 2 for sample in samples for task in sample):
        return Estimate(value, value * np.nan, value * np.nan)
    random = np.random.default_rng(0)  # the same runs must give the same report
    at_once = max(1, _WEIGHTS_AT_ONCE // sum(map(len, samples[0])))
    drawn = [
        statistic(*(_draw_weights(sample, min(at_once, draws - done), random) for sample in samples))
        for done in range(0, draws, at_once)
    ]
    return Estimate(value, *np.percentile(np.concatenate(drawn), [2.5, 97.5], axis=0))


def _draw_weights(sample: Sample, draws: int, random: np.random.Generator) -> np.ndarray:
    """[draws, scores]: how often each score was picked, over the number of seeds of its task."""
    seeds = _seeds_of_each_score(sample)
    picks = (random.random((draws, len(seeds))) * seeds).astype(np.intp)
    picks += np.repeat(_task_starts(sample), [len(task) for task in sample])
    picks += len(seeds) * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape) / seeds


def _seeds_of_each_score(sample: Sample) -> np.ndarray:
    sizes = [len(task) for task in sample]
    return np.repeat(sizes, sizes).astype(float)


def _task_starts(sample: Sample) -> np.ndarray:
    return np.cumsum([0, *map(len, sample[:-1])])


def _task_sums(values: np.ndarray, sample: Sample) -> np.ndarray:
    return np.add.reduceat(values, _task_starts(sample), axis=1)


def _by_task(weights: np.ndarray, sample: Sample) -> list[np.ndarray]:
    return np.split(weights, _task_starts(sample)[1:], axis=1)
