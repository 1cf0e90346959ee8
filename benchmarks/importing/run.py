"""`acbench import`: another library's logs become a run folder. See docs/importing.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from acbench.benchmarks.importing.budget import could_end_at, settle_budget
from acbench.benchmarks.importing.folder import require_vacant, write_run
from acbench.benchmarks.importing.log import DecimalMark, Hints, Kind, Log, Unit
from acbench.benchmarks.importing.sources import read_log
from acbench.benchmarks.records import EPISODES, EVALUATIONS, RunRecord
from acbench.models.settings import parse_count
from acbench.wrappers.errors import InputError, choose
from acbench.wrappers.names import FRAME_SKIP, Protocol, find_game


def import_run(
    path: str | Path,
    *,
    algorithm: str,
    env: str,
    out: str | Path,
    seed: int = 0,
    label: str | None = None,
    steps: int | str | None = None,
    step_column: str | None = None,
    score_column: str | None = None,
    kind: Kind | None = None,
    unit: Unit | None = None,
    decimal: DecimalMark | None = None,
    every: int | str | None = None,
    num_envs: int | str | None = None,
) -> RunRecord:
    """Writes the run that `path` logs to the new folder `out`. The record's notes say what was assumed."""
    task, protocol = _identify(_text("env", env))
    record = RunRecord(
        algorithm=_text("algorithm", algorithm),
        label=label or algorithm.strip(),
        env=task,
        protocol=protocol,
        seed=_count("seed", seed, least=0) or 0,
        status="finished",
    )
    hints = Hints(
        atari=protocol != "gymnasium",
        step_column=step_column,
        score_column=score_column,
        kind=_option("kind", kind, Kind),
        unit=_option("unit", unit, Unit),
        decimal=_option("decimal mark", decimal, DecimalMark),
        every=_count("every", every),
        num_envs=_count("num-envs", num_envs),
    )
    if hints.unit == "frames" and not hints.atari:
        raise InputError(f"Only Atari games count frames, and {task!r} is not one.")
    require_vacant(Path(out))
    log, budget = settle_budget(read_log(Path(path), hints), _count("steps", steps))
    tables = _scored_rows(log, Path(path))
    record = _describe(record, log, budget, tables)
    write_run(Path(out), record, tables)
    return record


def _text(name: str, value: str) -> str:
    if not value.strip():
        raise InputError(f"--{name} is empty.")
    return value.strip()


def _option(name: str, value: str | None, choices: Any) -> Any:
    return None if value is None else choose(name, value, get_args(choices))


def _count(name: str, value: int | str | None, least: int = 1) -> int | None:
    if value is None:
        return None
    if (count := parse_count(value)) < least:
        raise InputError(f"--{name} must be at least {least}, not {value}.")
    return count


def _identify(env: str) -> tuple[str, Protocol]:
    """Other ids are not looked up: published runs often used versions that Gymnasium has dropped."""
    game = find_game(env)
    return (game.name, game.protocol or "noop") if game else (env, "gymnasium")


def _scored_rows(log: Log, path: Path) -> dict[str, pd.DataFrame]:
    logged = {EPISODES: log.episodes, EVALUATIONS: log.evaluations}
    tables = {name: rows[np.isfinite(rows["score"])] for name, rows in logged.items()}
    if all(rows.empty for rows in tables.values()):
        raise InputError(f"{path} holds no scores" + (f". {log.notes[-1]}" if log.notes else "."))
    if log.last_step == 0:
        raise InputError(f"Every score in {path} is at step 0.")
    return tables


def _describe(record: RunRecord, log: Log, budget: int, tables: dict[str, pd.DataFrame]) -> RunRecord:
    evaluations = tables[EVALUATIONS]
    final = evaluations["score"][evaluations["step"] == evaluations["step"].max()]
    results = {
        "imported_from": log.source,
        "settings": {"steps": budget} | ({"episode_rows": "means"} if log.episodes_are_means else {}),
        "steps": log.last_step,
        "frames": log.last_step * (1 if record.protocol == "gymnasium" else FRAME_SKIP),
        "seconds": log.seconds,
        "final_score": float(final.mean()) if len(final) else None,
        "notes": [*log.notes, *_doubts(record, log, tables)],
    }
    return record.model_copy(update=results)


def _doubts(record: RunRecord, log: Log, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    if log.env_id and _identify(log.env_id) != (record.env, record.protocol):
        yield f"The log is of {log.env_id!r}, but was imported as {record.env!r} ({record.protocol})."
    if log.episodes_are_means:
        yield f"Each row of {EPISODES} is a mean over recent training episodes."
    for name, rows in tables.items():
        if len(rows) and not could_end_at(log, end := rows["step"].max(), log.last_step):
            from_monitors = name == EPISODES and log.source.startswith("monitor")
            advice = " If monitor files are missing, give --num-envs." if from_monitors else ""
            yield f"The scores in {name} end at step {end:,} of {log.last_step:,}.{advice}"
