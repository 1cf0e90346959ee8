"""Which results may be aggregated together, on which scale, and their aggregates."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from acbench.benchmarks.reporting import statistics
from acbench.benchmarks.reporting.definitions import PROTOCOL_NAMES
from acbench.benchmarks.reporting.published import atari5_coefficients, human_scale, normalise
from acbench.benchmarks.reporting.rows import group, method_order
from acbench.benchmarks.reporting.scoring import Result
from acbench.benchmarks.reporting.statistics import Estimate
from acbench.benchmarks.reporting.wording import count, plural

HUMAN = "human-normalised"
MIN_MAX = "min-max-normalised"
SCALES = {
    HUMAN: "0 is random play and 1 a human, both measured with no-op starts (Wang et al. 2016)",
    MIN_MAX: "0 and 1 are the lowest and highest score that any learning curve in this report reaches on the "
    "task, so the figures mean nothing outside this report",
}
_MOST_METHODS_IN_ALL_PAIRS = 8

Scale = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Pool:
    """Methods that all have a score on each of the same tasks, under one protocol."""

    title: str
    normalisation: str
    scales: dict[str, Scale]
    results: dict[str, dict[str, Result]]
    """By method, then by task."""

    def sample(self, method: str, tasks: list[str] | None = None) -> list[np.ndarray]:
        return [
            normalise(self.results[method][task].scores, self.scales[task]) for task in tasks or self.scales
        ]

    @cached_property
    def aggregates(self) -> dict[str, dict[str, Estimate]]:
        """By method, then by metric."""
        return {method: self._aggregates_of(method) for method in self.results}

    def _aggregates_of(self, method: str) -> dict[str, Estimate]:
        estimates = map(Estimate, *statistics.aggregates(self.sample(method)))
        metrics = dict(zip(statistics.METRICS, estimates, strict=True))
        weights = atari5_coefficients()
        if self.normalisation == HUMAN and weights.keys() <= self.scales.keys():
            metrics["atari5"] = statistics.atari5(
                self.sample(method, list(weights)), np.array([*weights.values()])
            )
        return metrics

    @cached_property
    def thresholds(self) -> np.ndarray:
        scores = np.concatenate([task for method in self.results for task in self.sample(method)])
        # A few games reach hundreds of times the human score, and would flatten the rest.
        return np.linspace(min(0, np.quantile(scores, 0.02)), max(1, np.quantile(scores, 0.95) * 1.05), 201)

    @cached_property
    def profiles(self) -> dict[str, Estimate]:
        return {method: statistics.profile(self.sample(method), self.thresholds) for method in self.results}

    @cached_property
    def improvements(self) -> dict[tuple[str, str], Estimate]:
        """Every pair, the higher IQM first; in a large sweep, only the leader against each of the rest."""
        ranked = sorted(
            self.results, key=lambda method: -round(float(self.aggregates[method]["iqm"].value), 9)
        )
        pairs = list(combinations(ranked, 2))
        if len(ranked) > _MOST_METHODS_IN_ALL_PAIRS:
            pairs = pairs[: len(ranked) - 1]
        return {(x, y): statistics.improvement(self.sample(x), self.sample(y)) for x, y in pairs}

    def budgets(self, method: str) -> str:
        steps = sorted(result.row.budget for result in self.results[method].values())
        return count(steps[0]) if steps[0] == steps[-1] else f"{count(steps[0])} to {count(steps[-1])}"

    def notes(self, method: str) -> list[str]:
        results = self.results[method].values()
        notes = [f"{result.row.record.env}: {note}" for result in results for note in result.notes]
        if len(notes) > 3:
            notes = ["some runs are not counted or are scored another way; see the table of scores"]
        if len({_overrides(result) for result in results}) > 1:
            notes.append("its settings were changed from the preset differently on different tasks")
        if any(len(result.scores) < 2 for result in results):
            notes.append("no interval, because a task has only one seed")
        return notes


def _overrides(result: Result) -> str:
    return repr(sorted((key, value) for key, value in result.row.record.overrides.items() if key != "steps"))


def make_pools(results: list[Result]) -> list[Pool]:
    scored = [result for result in results if len(result.scores) and not result.row.is_error]
    pools: list[Pool] = []
    kinds = group(scored, lambda result: (result.row.record.protocol, _normalisation(result)))
    for (protocol, normalisation), own in kinds.items():
        scales = human_scale() if normalisation == HUMAN else _observed_scales(own)
        usable = sorted(
            (one for one in own if one.row.record.env in scales), key=lambda one: method_order(one.row)
        )
        table = {
            method: {result.row.record.env: result for result in listed}
            for method, listed in group(usable, lambda result: result.row.method).items()
        }
        for tasks in sorted(
            {tuple(sorted(row)) for row in table.values()}, key=lambda tasks: (-len(tasks), tasks)
        ):
            members = {
                name: {task: row[task] for task in tasks}
                for name, row in table.items()
                if row.keys() >= {*tasks}
            }
            title = _title(protocol, tasks, taken=[pool.title for pool in pools])
            pools.append(Pool(title, normalisation, {task: scales[task] for task in tasks}, members))
    return pools


def _normalisation(result: Result) -> str:
    return HUMAN if result.row.is_atari and result.row.record.env in human_scale() else MIN_MAX


def _observed_scales(results: list[Result]) -> dict[str, Scale]:
    """A task on which every score is the same has no scale."""
    scales = {}
    for task, own in group(results, lambda result: result.row.record.env).items():
        curves = [run.curves for result in own for run in result.row.finished]
        points = [
            logged[kind].values for logged in curves for kind in ("training", "evaluation") if kind in logged
        ]
        seen = np.concatenate([*points, *(result.scores for result in own)])
        seen = seen[np.isfinite(seen)]
        if seen.max() > seen.min():
            scales[task] = (float(seen.min()), float(seen.max()))
    return scales


def _title(protocol: str, tasks: tuple[str, ...], taken: list[str]) -> str:
    title = " and ".join(tasks) if len(tasks) <= 2 else plural(len(tasks), "task")
    if protocol != "gymnasium":
        title += f", {PROTOCOL_NAMES[protocol]}"
    alike = sum(other.startswith(title) for other in taken)
    return f"{title} (set {alike + 1})" if title in taken else title
