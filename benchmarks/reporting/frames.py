"""The report's numbers as data frames, which are also its CSV files."""

import math
from typing import Any

import numpy as np
import pandas as pd

from acbench.benchmarks.reporting.literature import Comparison
from acbench.benchmarks.reporting.pools import Pool
from acbench.benchmarks.reporting.published import human_scale, normalise
from acbench.benchmarks.reporting.rows import command
from acbench.benchmarks.reporting.runs import Run
from acbench.benchmarks.reporting.scoring import Result, run_score
from acbench.benchmarks.reporting.statistics import Estimate, summarise
from acbench.wrappers.names import FRAME_SKIP

NOTE_SEPARATOR = " | "


def scores(results: list[Result]) -> pd.DataFrame:
    return pd.DataFrame([_score_line(result) for result in results])


def _score_line(result: Result) -> dict[str, Any]:
    row, record = result.row, result.row.record
    statuses = [run.record.status for run in row.runs]
    seconds = [run.record.seconds for run in row.finished if run.record.seconds is not None]
    scale = human_scale().get(record.env) if row.is_atari else None
    return {
        "algorithm": row.method,
        "env": record.env,
        "seeds": len(result.scores),
        "steps": row.budget,
        **summarise(result.scores)._asdict(),
        "frames": row.budget * FRAME_SKIP if row.is_atari else math.nan,
        "protocol": record.protocol,
        "seconds": np.mean(seconds) if seconds else math.nan,
        "human_normalised": summarise(normalise(result.scores, scale)).mean if scale else math.nan,
        "score": result.definition,
        "measure": record.measure,
        "label": record.label,
        "failed": statuses.count("failed"),
        "unfinished": statuses.count("running"),
        "notes": NOTE_SEPARATOR.join(result.notes),
    }


def runs(results: list[Result]) -> pd.DataFrame:
    return pd.DataFrame(
        [_run_line(result, run) for result in results for run in result.row.runs + result.row.repeats]
    )


def _run_line(result: Result, run: Run) -> dict[str, Any]:
    score, record = run_score(run, result.definition), run.record
    repeated = run in result.row.repeats
    problem = "it has no finite score" if run.finished and not math.isfinite(score) else record.error or ""
    return {
        "algorithm": result.row.method,
        "env": record.env,
        "seed": record.seed,
        "status": record.status,
        "counted": run.finished and math.isfinite(score) and not repeated,
        "steps": record.steps,
        "score": score,
        "seconds": record.seconds,
        "problem": "another folder has this seed" if repeated else problem,
        "folder": run.name,
        "command": command(record),
    }


def _floats(estimate: Estimate) -> list[float]:
    # Rounding clears the last bits, which would give identical runs an interval of width 1e-16.
    return [round(float(part), 12) + 0.0 for part in estimate]


_ESTIMATE = ["value", "ci_low", "ci_high"]


def aggregate(pools: list[Pool]) -> pd.DataFrame:
    lines = []
    for pool in pools:
        for method, metrics in pool.aggregates.items():
            about = [pool.title, pool.normalisation, pool.budgets(method), " ".join(pool.scales)]
            notes = NOTE_SEPARATOR.join(pool.notes(method))
            lines += [
                [method, metric, *_floats(estimate), *about, notes] for metric, estimate in metrics.items()
            ]
    columns = ["algorithm", "metric", *_ESTIMATE, "pool", "normalisation", "steps", "tasks", "notes"]
    return pd.DataFrame(lines, columns=columns)


def improvement(pools: list[Pool]) -> pd.DataFrame:
    lines = [
        [*pair, *_floats(chance), pool.title] for pool in pools for pair, chance in pool.improvements.items()
    ]
    return pd.DataFrame(lines, columns=["algorithm", "against", *_ESTIMATE, "pool"])


def profiles(pools: list[Pool]) -> pd.DataFrame:
    lines = [
        [method, threshold, *_floats(fraction), pool.title]
        for pool in pools
        for method, profile in pool.profiles.items()
        for threshold, fraction in zip(pool.thresholds, map(Estimate, *profile), strict=True)
    ]
    return pd.DataFrame(lines, columns=["algorithm", "threshold", *_ESTIMATE, "pool"])


def literature(comparisons: list[Comparison]) -> pd.DataFrame:
    ours = ["algorithm", "env", "score", "mean", "std", "source"]
    theirs = ["algorithm", "env", "mean", "std", "seeds", "budget", "budget_unit"]
    columns = [*ours, *(f"published_{column}" for column in theirs), "verdict", "reason", "position", "notes"]
    return pd.DataFrame([_comparison_line(comparison) for comparison in comparisons], columns=columns)


def _comparison_line(comparison: Comparison) -> list[Any]:
    row, ours, theirs = comparison.row, comparison.ours, comparison.published
    return [
        *(row.method, row.record.env, theirs.definition, ours.mean, ours.std, theirs.source.name),
        *(
            theirs.algorithm,
            theirs.task,
            theirs.score,
            theirs.std,
            theirs.seeds,
            theirs.budget,
            theirs.budget_unit,
        ),
        *(comparison.verdict, ", ".join(comparison.obstacles), comparison.position),
        NOTE_SEPARATOR.join(comparison.caveats),
    ]
