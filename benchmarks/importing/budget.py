"""The budget of an imported run. Reports pool the seeds whose budgets are equal."""

from collections.abc import Iterator
from dataclasses import replace

from acbench.benchmarks.importing.log import Log

TOLERANCE = 0.03
"""A run overshoots its budget by up to a rollout, and a log stops up to a logging interval short of it."""


def could_end_at(log: Log, step: int, budget: int) -> bool:
    """Whether a run with this budget could have logged its last score at `step`."""
    return abs(step - budget) <= TOLERANCE * budget or step <= budget <= step + log.unfinished_steps


def infer_budget(log: Log) -> int:
    """The roundest budget that explains where the log ends: people choose round ones, whatever the seed."""
    end = log.last_step
    return next(budget for budget in _roundings(end) if could_end_at(log, end, budget))


def _roundings(step: int) -> Iterator[int]:
    """The neighbours of `step` among the multiples of ..., 100, 50, 10, 5 and 1, the nearer one first."""
    for zeros in reversed(range(len(str(step)))):
        for unit in (5 * 10**zeros, 10**zeros):
            below = step - step % unit
            yield from sorted((below, below + unit), key=lambda budget: abs(budget - step))


def settle_budget(log: Log, stated: int | None) -> tuple[Log, int]:
    """The part of the log that lies within the budget, and the budget."""
    end = log.last_step
    budget = stated or infer_budget(log)
    if stated is None and budget != end:
        note = f"The log ends at step {end:,}, so the budget is taken as {budget:,}. --steps states another."
    elif could_end_at(log, end, budget):
        return log, budget
    elif end < budget:
        note = f"The log ends at step {end:,}, short of the budget of {budget:,}."
    else:
        note = f"The log runs to step {end:,}; what lies beyond the budget of {budget:,} was left out."
        episodes, evaluations = (rows[rows["step"] <= budget] for rows in (log.episodes, log.evaluations))
        log = replace(log, episodes=episodes, evaluations=evaluations)
    return replace(log, notes=[*log.notes, note]), budget
