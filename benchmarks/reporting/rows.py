"""Sorting runs into rows: the seeds of one method on one task."""

import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from acbench.benchmarks.records import LATER_SETTINGS, REVISED_PRESETS, RunRecord
from acbench.benchmarks.reporting.runs import Run
from acbench.benchmarks.reporting.wording import count, literal

# When several settings differ between two rows, these explain the difference best.
_TELLING_FIRST = ("algorithm", "measure", "protocol", "steps", "imported_from", "preset")


@dataclass(frozen=True, eq=False)
class Row:
    variant: dict[str, Any]
    """The settings that tell this row from others with its label."""
    runs: list[Run]
    """One for each seed."""
    repeats: list[Run]
    """Further folders with a seed that is already in `runs`. They never count."""

    @property
    def record(self) -> RunRecord:
        return self.runs[0].record

    @property
    def method(self) -> str:
        return method_name(self.record.label, self.variant)

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.finished]

    @property
    def budget(self) -> int:
        """For runs that stop at a score, the mean of the steps that they took."""
        if self.stop_score is not None and self.finished:
            return round(fmean(run.record.steps for run in self.finished))
        return budget(self.record)

    @property
    def stop_score(self) -> float | None:
        return self.record.settings.get("stop_score")

    @property
    def is_atari(self) -> bool:
        return self.record.protocol != "gymnasium"

    @property
    def is_error(self) -> bool:
        return self.record.measure == "error"


def group[ItemT, KeyT: Hashable](
    items: Iterable[ItemT], key: Callable[[ItemT], KeyT]
) -> dict[KeyT, list[ItemT]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def method_name(label: str, variant: dict[str, Any]) -> str:
    settings = ", ".join(f"{key}={_short(key, value)}" for key, value in variant.items())
    return f"{label} ({settings})" if settings else label


def _short(key: str, value: Any) -> str:
    """A shorter spelling, but only one that loses nothing: two rows must never share a name."""
    if key == "steps" and float(f"{value:.4g}") == value:
        return count(value)
    return literal(value)


def budget(record: RunRecord) -> int:
    steps: Any = record.settings.get("steps")
    return int(steps) if is_number(steps) and math.isfinite(steps) else record.steps


def make_rows(runs: list[Run]) -> list[Row]:
    rows = []
    for labelled in group(runs, lambda run: run.record.label).values():
        alike = list(group(labelled, lambda run: (run.record.env, literal(_identity(run.record)))).values())
        keys = _telling_keys([same[0].record for same in alike])
        rows += [_row(same, keys) for same in alike]
    return sorted(rows, key=lambda row: (row.is_error, not row.is_atari, row.record.env, method_order(row)))


def method_order(row: Row) -> tuple[Any, ...]:
    """By label, then by variant, with numbers in their natural order."""
    values = [
        (key, value, "") if is_number(value) else (key, 0, literal(value))
        for key, value in row.variant.items()
    ]
    return row.record.label, values


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _identity(record: RunRecord) -> dict[str, Any]:
    """Runs of one label and task are seeds of one row if they agree on all of this."""
    return {
        **LATER_SETTINGS,
        **record.settings,
        **record.sweep,
        "algorithm": record.algorithm,
        "measure": record.measure,
        "protocol": record.protocol,
        "steps": budget(record),
    }


def _traits(record: RunRecord) -> dict[str, Any]:
    origin = {"imported_from": record.imported_from} if record.imported_from else {"preset": record.preset}
    return _identity(record) | origin


def _telling_keys(records: list[RunRecord]) -> list[str]:
    """The swept settings, and as few others as tell apart the rows that share a label and a task."""
    traits = [(record.env, _traits(record)) for record in records]

    def kinds(keys: list[str]) -> int:
        return len({(env, literal({key: own[key] for key in keys if key in own})) for env, own in traits})

    chosen = sorted({key for record in records for key in record.sweep})
    overridden = sorted({key for record in records for key in record.overrides})
    for key in (*_TELLING_FIRST, *overridden, *sorted({key for _, own in traits for key in own})):
        if kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    return chosen


def _row(runs: list[Run], keys: list[str]) -> Row:
    traits = _traits(runs[0].record)
    furthest_first = sorted(
        runs, key=lambda run: (run.record.seed, not run.finished, -run.record.steps, run.name)
    )
    by_seed = group(furthest_first, lambda run: run.record.seed).values()
    return Row(
        variant={key: traits[key] for key in keys if key in traits},
        runs=[same[0] for same in by_seed],
        repeats=[run for same in by_seed for run in same[1:]],
    )


def command(record: RunRecord) -> str:
    """The command that repeats a run; none for an imported one."""
    if record.preset is None:
        return ""
    # A record names the bare game, which alone would mean no-op starts.
    settings = (
        ({"protocol": "sticky"} if record.protocol == "sticky" else {}) | record.overrides | record.sweep
    )
    revised = REVISED_PRESETS.get((record.algorithm, record.preset))
    if revised and revised[0] not in record.settings:
        stored = LATER_SETTINGS | record.settings
        settings |= {name: stored[name] for name in revised if name in stored}
    words = ["acbench", "train", record.qualified_algorithm, record.env, "--preset", record.preset]
    words += ["--seed", str(record.seed), "--steps", str(budget(record))]
    for key in sorted(settings.keys() - {"steps"}):
        words += ["--set", f"{key}={literal(settings[key])}"]
    if record.label != record.algorithm:
        words += [f"--label={record.label}"]
    if record.threads:  # sums are split by thread
        words += ["--threads", str(record.threads)]
    return ("KERAS_BACKEND=jax " if record.backend == "jax" else "") + shlex.join(words)
