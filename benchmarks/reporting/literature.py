"""Our results beside the published ones, scored the way each source scored, with a verdict."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acbench.benchmarks.reporting.definitions import DEFINITIONS, PROTOCOL_NAMES
from acbench.benchmarks.reporting.published import (
    Published,
    PublishedCurve,
    PublishedScore,
    curves_on,
    scores_on,
)
from acbench.benchmarks.reporting.rows import Row
from acbench.benchmarks.reporting.scoring import late_level, seed_scores
from acbench.benchmarks.reporting.statistics import Summary, summarise
from acbench.wrappers.errors import fold
from acbench.wrappers.names import FRAME_SKIP

NOT_COMPARABLE = "not comparable"
BUDGET_TOLERANCE = 0.05

# A2C is the synchronous A3C, so each is worth seeing beside the other, though never with a verdict.
_RELATIVES = {"a2c": "a3c", "a3c": "a2c"}


@dataclass(frozen=True, eq=False)
class Comparison:
    row: Row
    published: PublishedScore
    ours: Summary
    obstacles: list[str]
    """Why the two are not comparable."""

    @property
    def spread(self) -> float:
        return float(np.fmax(self.ours.std, self.published.std))

    @property
    def position(self) -> str:
        """Where our mean lies, whether or not the two are comparable."""
        difference = self.ours.mean - self.published.score
        if math.isnan(difference):
            return ""
        rounding = 1e-3 * abs(self.published.score)  # sources print three or four figures
        if abs(difference) <= np.fmax(self.spread, rounding):
            return "within the spread"
        return "above" if difference > 0 else "below"

    @property
    def verdict(self) -> str:
        return NOT_COMPARABLE if self.obstacles else self.position

    @property
    def caveats(self) -> list[str]:
        source = self.published.source
        caveats = [f"{source.name}: {source.caveat}"] if source.caveat else []
        if math.isfinite(self.published.std) and source.deviation not in ("", "seeds"):
            caveats.append(f"the published deviation is over {source.deviation}")
        if self.published.definition != source.definition:
            caveats.append("read from the published curve at our budget; that run may have gone on longer")
        if self.position and math.isnan(self.spread):
            caveats.append("no spread is known (one seed here, none published), so the gap may be chance")
        return caveats


def compare(row: Row) -> list[Comparison]:
    """The nearest to comparable come first."""
    if row.is_error or not row.finished:
        return []
    scores = [score for score in scores_on(row.record.env) if _related(row, score)]
    at_our_budget = {(score.source, score.algorithm) for score in scores if _same_budget(row, score)}
    for curve in published_curves(row):
        if (curve.source, curve.algorithm) not in at_our_budget:
            scores += _read_at_our_budget(row, curve)
    comparisons = [_comparison(row, score) for score in scores]
    return sorted(comparisons, key=lambda one: (len(one.obstacles), not _same_budget(row, one.published)))


def published_curves(row: Row) -> list[PublishedCurve]:
    """The curves of the row's own algorithm, on any version of its task."""
    return [curve for curve in curves_on(row.record.env) if curve.family == _family(row) and not row.is_error]


def _family(row: Row) -> str:
    return fold(row.record.algorithm)


def _related(row: Row, published: Published) -> bool:
    return published.family in (_family(row), _RELATIVES.get(_family(row)))


def _same_budget(row: Row, published: PublishedScore) -> bool:
    return math.isclose(row.budget, published.steps, rel_tol=BUDGET_TOLERANCE)


def _read_at_our_budget(row: Row, curve: PublishedCurve) -> list[PublishedScore]:
    level = late_level(curve.scores, row.budget)
    if math.isnan(level) or curve.scores.steps[-1] < (1 - BUDGET_TOLERANCE) * row.budget:
        return []
    budget = (row.budget * FRAME_SKIP, "frames") if row.is_atari else (row.budget, "steps")
    deviation, definition = late_level(curve.deviations, row.budget), f"late_{curve.source.curve}"
    return [
        PublishedScore(
            curve.source, curve.algorithm, curve.task, level, deviation, math.nan, *budget, definition
        )
    ]


def _comparison(row: Row, published: PublishedScore) -> Comparison:
    scores = seed_scores(row, published.definition)
    obstacles = list(differences(row, published))
    if not _same_budget(row, published):
        obstacles.append("another budget")
    if not len(scores):
        obstacles.append(f"our runs have no score by {DEFINITIONS[published.definition]}")
    return Comparison(row, published, summarise(scores), obstacles)


def differences(row: Row, published: Published) -> Iterator[str]:
    """How the published experiment differs from the row's, budget aside."""
    source, settings = published.source, row.record.settings
    if row.is_atari and source.protocol and source.protocol != row.record.protocol:
        yield PROTOCOL_NAMES[source.protocol]
    if published.task != row.record.env.rpartition(":")[2]:
        yield "another task version"
    if published.family != _family(row):
        yield "another algorithm"
    if settings.get("pixels") or settings.get("joystick"):
        yield "other observations or actions"
    if row.is_atari and "max_frames" in settings:
        # Where a source states no limit, only one that we set ourselves is known to differ.
        stated = source.max_frames
        if settings["max_frames"] != stated if stated else "max_frames" in row.record.overrides:
            yield "another time limit"
