"""The published figures that ship with acbench. data/README.md credits them."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from acbench.benchmarks.reporting.rows import group
from acbench.benchmarks.reporting.runs import Curve
from acbench.wrappers.errors import fold
from acbench.wrappers.names import FRAME_SKIP

DATA = Path(__file__).with_name("data")


class Source(BaseModel):
    """An entry of data/sources.toml, which explains the fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    citation: str
    read_from: str
    protocol: Literal["noop", "sticky", "human_starts"] | None = None
    definition: str = ""
    curve: Literal["training", "evaluation"] | None = None
    deviation: str = ""
    max_frames: int | None = None
    caveat: str = ""


@dataclass(frozen=True, eq=False)
class Published:
    source: Source
    algorithm: str
    task: str

    @property
    def family(self) -> str:
        """`A3C LSTM` is an `a3c`, and `NPG` a `natural-ac`."""
        name = self.algorithm.split()[0]
        return fold("natural-ac" if name == "NPG" else name)


@dataclass(frozen=True, eq=False)
class PublishedScore(Published):
    score: float
    std: float
    seeds: float
    budget: float
    budget_unit: str
    definition: str

    @property
    def steps(self) -> float:
        """NaN for a budget in days."""
        return self.budget / {"frames": FRAME_SKIP, "steps": 1}.get(self.budget_unit, np.nan)


@dataclass(frozen=True, eq=False)
class PublishedCurve(Published):
    scores: Curve
    deviations: Curve


@cache
def sources() -> dict[str, Source]:
    entries = tomllib.loads((DATA / "sources.toml").read_text(encoding="utf-8"))
    return {key: Source(**entry) for key, entry in entries.items()}


def scores_on(task: str) -> list[PublishedScore]:
    """Published scores on any version of the task."""
    return _scores().get(_unversioned(task), [])


def curves_on(task: str) -> list[PublishedCurve]:
    """Published curves on any version of the task, against agent steps."""
    return _curves().get(_unversioned(task), [])


def _unversioned(task: str) -> str:
    return re.sub(r"^.*:|-v\d+$", "", task)


@cache
def _scores() -> dict[str, list[PublishedScore]]:
    scores = []
    for line in pd.read_csv(DATA / "scores.csv").to_dict("records"):
        source = sources()[line.pop("source")]
        scores.append(PublishedScore(source=source, definition=source.definition, **line))
    return group(scores, lambda score: _unversioned(score.task))


@cache
def _curves() -> dict[str, list[PublishedCurve]]:
    points = pd.read_csv(DATA / "curves.csv")
    points["step"] = points["step"] / np.where(points["step_unit"] == "frames", FRAME_SKIP, 1)
    curves = []
    for (source, algorithm, task), own in points.groupby(["source", "algorithm", "task"]):
        steps, scores, deviations = (own[column].to_numpy() for column in ("step", "score", "std"))
        curves.append(
            PublishedCurve(sources()[source], algorithm, task, Curve(steps, scores), Curve(steps, deviations))
        )
    return group(curves, lambda curve: _unversioned(curve.task))


@cache
def human_scale(starts: str = "noop") -> dict[str, tuple[float, float]]:
    """Each game's random and human score, under `noop` or `human_starts`."""
    games = pd.read_csv(DATA / "atari_human_random.csv").to_dict("records")
    return {game["game"]: (game[f"random_{starts}"], game[f"human_{starts}"]) for game in games}


@cache
def atari5_coefficients() -> dict[str, float]:
    return pd.read_csv(DATA / "atari5.csv", index_col="game")["coefficient"].to_dict()


def normalise(scores: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    """0 at the first score of the scale, 1 at the second."""
    return (scores - scale[0]) / (scale[1] - scale[0])
