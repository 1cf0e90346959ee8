"""The `monitor.csv` of Stable-Baselines3 and OpenAI Baselines: a file per environment, a row per episode."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from acbench.benchmarks.importing.layouts import spelling
from acbench.benchmarks.importing.log import Hints, Log, score_rows
from acbench.benchmarks.importing.sheet import open_sheet
from acbench.wrappers.errors import InputError

_COLUMNS = {"r": "score", "l": "length", "t": "seconds"}
_RECENT_EPISODES = 20

# The first line is JSON, but a spreadsheet splits it at the commas, quotes the parts and pads the row.
_START = re.compile(r"t_start\W+(\d+(?:\.\d+)?)")
_ENV_ID = re.compile(r'env_id"+:\s*"+([^"]+)"')


@dataclass(frozen=True)
class _Monitor:
    episodes: pd.DataFrame
    started: float | None
    env_id: str | None


def is_monitor_header(names: list[str]) -> bool:
    return all(spelling(column, names) for column in _COLUMNS)


def read_monitors(paths: list[Path], hints: Hints) -> Log:
    """Merges episodes in the order that they ended. An episode's step is the sum of the lengths so far."""
    hints.allow_only("monitor files", "num_envs", "decimal")
    num_envs = hints.num_envs or len(paths)
    if num_envs < len(paths):
        raise InputError(f"--num-envs is {num_envs}, but there are {len(paths)} monitor files.")
    monitors = [_read_monitor(path, hints) for path in paths]
    episodes = _on_one_clock(monitors)
    lengths = episodes["length"] / hints.length_per_step
    steps = lengths.cumsum() * num_envs / len(paths)
    rows = score_rows(steps, episodes["score"], lengths, episodes["seconds"])
    unfinished = num_envs * int(lengths.tail(_RECENT_EPISODES).to_numpy().max(initial=0))
    return Log("monitor", rows, unfinished_steps=unfinished, env_id=_shared_env_id(monitors, paths[0].parent))


def _read_monitor(path: Path, hints: Hints) -> _Monitor:
    sheet = open_sheet(path, is_monitor_header)
    if not is_monitor_header(sheet.header):
        raise InputError(f"{path} is not a monitor file: it lacks the columns r, l and t.")
    names = {spelling(column, sheet.header) or column: name for column, name in _COLUMNS.items()}
    episodes = sheet.numbers(list(names), hints.decimal).rename(columns=names)
    sheet.require(episodes.notna().all(axis=1), "an episode needs a number under each of r, l and t.")
    sheet.require_counts(episodes["length"].rename("l"))
    sheet.require_order(episodes["seconds"].rename("t"))
    start, env_id = _START.search(sheet.preamble), _ENV_ID.search(sheet.preamble)
    # Stable-Baselines3 writes "None" for an environment that has no id.
    named = env_id[1] if env_id and env_id[1] != "None" else None
    return _Monitor(episodes, float(start[1]) if start else None, named)


def _on_one_clock(monitors: list[_Monitor]) -> pd.DataFrame:
    first = min((monitor.started for monitor in monitors if monitor.started), default=0.0)
    shifted = (
        monitor.episodes.assign(seconds=monitor.episodes["seconds"] + ((monitor.started or first) - first))
        for monitor in monitors
    )
    return pd.concat(shifted).round({"seconds": 6}).sort_values("seconds", kind="stable", ignore_index=True)


def _shared_env_id(monitors: list[_Monitor], folder: Path) -> str | None:
    env_ids = sorted({monitor.env_id for monitor in monitors if monitor.env_id})
    if len(env_ids) > 1:
        raise InputError(f"The monitors in {folder} are of different tasks: {', '.join(env_ids)}.")
    return env_ids[0] if env_ids else None
