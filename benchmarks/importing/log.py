"""What every reader is asked, and what it gives back."""

from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from acbench.benchmarks.records import COLUMNS, EPISODES
from acbench.wrappers.errors import InputError
from acbench.wrappers.names import FRAME_SKIP

Kind = Literal["evaluations", "episodes", "means"]
"""What a row is: an evaluation, one training episode, or a mean over recent training episodes."""
Unit = Literal["steps", "frames"]
DecimalMark = Literal["point", "comma"]

LARGEST_COUNT = 1e15


@dataclass(frozen=True)
class Hints:
    """What the user says about a log, where the log does not say it."""

    atari: bool = False
    step_column: str | None = None
    score_column: str | None = None
    kind: Kind | None = None
    unit: Unit | None = None
    decimal: DecimalMark | None = None
    every: int | None = None
    num_envs: int | None = None

    def allow_only(self, form: str, *names: str) -> None:
        """Refuses the options that mean nothing for this form of log, rather than ignoring them."""
        for name, value in asdict(self).items():
            if value is not None and name not in ("atari", "unit", *names):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {form}.")

    @property
    def counts_per_step(self) -> int:
        """How far a log's step counter moves in one agent step."""
        return FRAME_SKIP if self.unit == "frames" else 1

    @property
    def length_per_step(self) -> int:
        """Monitors sit below the frame skip, so on Atari their lengths count frames."""
        return FRAME_SKIP if self.atari and self.unit != "steps" else 1


def score_rows(
    step: ArrayLike, score: ArrayLike, length: ArrayLike = np.nan, seconds: ArrayLike = np.nan
) -> pd.DataFrame:
    """Rows of a run folder. A part of an agent step counts as a whole one; NaN is unknown."""
    columns = (np.ceil(step), score, np.ceil(length), seconds)
    rows = pd.DataFrame(dict(zip(COLUMNS[EPISODES], columns, strict=True)), dtype=float)
    return rows.astype({"step": "int64", "length": "Int64"})


def _no_rows() -> pd.DataFrame:
    return score_rows([], [])


@dataclass
class Log:
    """One run's scores, in order of agent step. A row without a score still shows how far the run got."""

    source: str
    episodes: pd.DataFrame = field(default_factory=_no_rows)
    evaluations: pd.DataFrame = field(default_factory=_no_rows)
    episodes_are_means: bool = False
    unfinished_steps: int = 0
    """About the most steps that can hide in the episodes that were still going when the run ended."""
    env_id: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def last_step(self) -> int:
        return int(max(rows["step"].to_numpy().max(initial=0) for rows in (self.episodes, self.evaluations)))

    @property
    def seconds(self) -> float | None:
        known = pd.concat([self.episodes["seconds"], self.evaluations["seconds"]]).dropna()
        return float(known.max()) if len(known) else None

    def add(self, kind: Kind, rows: pd.DataFrame) -> None:
        if kind == "evaluations":
            self.evaluations = rows
        else:
            self.episodes, self.episodes_are_means = rows, kind == "means"
