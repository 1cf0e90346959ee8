"""The report's numbers as tables of text, ready for any markup."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import pandas as pd

from acbench.benchmarks.reporting.definitions import DEFINITIONS, PROTOCOL_NAMES
from acbench.benchmarks.reporting.frames import NOTE_SEPARATOR
from acbench.benchmarks.reporting.literature import NOT_COMPARABLE
from acbench.benchmarks.reporting.pools import SCALES
from acbench.benchmarks.reporting.rows import group
from acbench.benchmarks.reporting.wording import count, duration, interval, number, one_line, spread

METRIC_NAMES = {
    "iqm": "IQM",
    "mean": "Mean",
    "median": "Median",
    "optimality_gap": "Optimality gap",
    "atari5": "Atari-5",
}
NUMERIC = {
    "Seed",
    "Seeds",
    "Steps",
    "Frames",
    "Mean ± SD",
    "95% interval",
    "Time",
    "Human",
    "Ours",
    "Published",
}
NUMERIC |= {"Probability", "Last score", *METRIC_NAMES.values()}
_CONDITIONS = ("Pool", "Scale", "Seeds", "Steps", "Frames", "Protocol")


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: dict[str, list[str]]
    footnotes: list[str]
    """The `Notes` column refers to these by number."""

    @property
    def lines(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))

    def without(self, *headings: str) -> "Table":
        return replace(
            self, columns={name: cells for name, cells in self.columns.items() if name not in headings}
        )

    def sections(self, *headings: str) -> tuple[list[str], "Table"]:
        """Trades columns for a title above each line that starts a section, and "" above the others."""
        parts = [self.columns[heading] for heading in headings if heading in self.columns]
        names = [", ".join(own) for own in zip(*parts, strict=True)] or [""] * len(self.lines)
        titles = ["" if name == previous else name for previous, name in pairwise(["", *names])]
        return titles, self.without(*headings)

    def narrowed(self) -> "Table":
        """With the conditions that every line shares moved into the caption."""
        shared = {
            name: self.columns[name][0] for name in _CONDITIONS if len({*self.columns.get(name, [])}) == 1
        }
        caption = " ".join([self.caption, *(f"{name}: {value}." for name, value in shared.items())])
        return replace(self.without(*shared), caption=caption)


def _table(title: str, caption: str, lines: Sequence[dict[str, str]], notes: Iterable[str] = ()) -> Table:
    """Numbers the notes, and drops the columns that are empty."""
    headings = dict.fromkeys(heading for line in lines for heading in line)
    columns = {heading: [one_line(line.get(heading, "")) for line in lines] for heading in headings}
    numbers: dict[str, int] = {}
    columns["Notes"] = [
        ", ".join(
            str(numbers.setdefault(note, len(numbers) + 1)) for note in own.split(NOTE_SEPARATOR) if note
        )
        for own in notes
    ]
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return Table(title, caption, filled, [one_line(note) for note in numbers])


def scores(frame: pd.DataFrame, definition: str) -> Table:
    caption = (
        f"Score: {DEFINITIONS[definition]}. Mean, sample deviation and 95% Student's t interval over seeds."
    )
    lines = list(frame.itertuples())
    lower_is_better = frame["measure"].map({"error": "a prediction error: lower is better", "return": ""})
    return _table(
        "Scores",
        caption,
        [_score_line(line) for line in lines],
        lower_is_better + NOTE_SEPARATOR + frame["notes"],
    )


def _score_line(line: Any) -> dict[str, str]:
    return {
        "Task": line.env,
        "Method": line.algorithm,
        "Seeds": str(line.seeds),
        "Mean ± SD": spread(line.mean, line.std),
        "95% interval": interval(line.ci_low, line.ci_high),
        "Human": f"{line.human_normalised:z,.0%}" if math.isfinite(line.human_normalised) else "",
        "Steps": count(line.steps),
        "Frames": count(line.frames),
        "Protocol": PROTOCOL_NAMES[line.protocol],
        "Time": duration(line.seconds),
    }


def aggregate(frame: pd.DataFrame, definition: str) -> Table:
    scales = " ".join(f"{name.capitalize()}: {SCALES[name]}." for name in frame["normalisation"].unique())
    caption = f"Score: {DEFINITIONS[definition]}. 95% stratified bootstrap intervals. {scales}"
    methods = group(frame.itertuples(), lambda line: (line.pool, line.algorithm)).values()
    lines = [
        {
            "Pool": own[0].pool,
            "Scale": own[0].normalisation,
            "Method": own[0].algorithm,
            "Steps": own[0].steps,
        }
        | {METRIC_NAMES[line.metric]: _estimate(line) for line in own}
        for own in methods
    ]
    return _table("Across tasks", caption, lines, [own[0].notes for own in methods])


def _estimate(line: Any) -> str:
    bounds = f" [{line.ci_low:z.2f}, {line.ci_high:z.2f}]" if math.isfinite(line.ci_low) else ""
    return f"{line.value:z.2f}{bounds}"


def improvement(frame: pd.DataFrame) -> Table:
    caption = (
        "The chance that a run of the method beats a run of the other on a random task of the pool, "
        "with its 95% stratified bootstrap interval. 0.5 is no difference."
    )
    lines = [
        {"Pool": line.pool, "Method": line.algorithm, "Against": line.against, "Probability": _estimate(line)}
        for line in frame.itertuples()
    ]
    return _table("Probability of improvement", caption, lines)


def literature(frame: pd.DataFrame) -> Table:
    caption = (
        "Our runs are scored as each source scored. The spread is the larger of our deviation over seeds "
        "and the published deviation."
    )
    return _table(
        "Against the literature",
        caption,
        [_comparison_line(line) for line in frame.itertuples()],
        frame["notes"],
    )


def _comparison_line(line: Any) -> dict[str, str]:
    version = "" if line.published_env == line.env else f", {line.published_env.rpartition('-')[2]}"
    unit = line.published_budget_unit.removesuffix("s" if line.published_budget == 1 else "")
    verdict = f"{line.verdict}: {line.reason}" if line.reason else line.verdict
    if line.verdict == NOT_COMPARABLE and line.position and line.reason == "another task version":
        verdict += f" (otherwise {line.position})"
    return {
        "Task": line.env,
        "Method": line.algorithm,
        "Source": f"{line.source} ({line.published_algorithm}{version})",
        "Its budget": f"{count(line.published_budget)} {unit}",
        "Scored by": DEFINITIONS[line.score],
        "Published": spread(line.published_mean, line.published_std),
        "Ours": spread(line.mean, line.std),
        "Verdict": verdict,
    }


def uncounted(frame: pd.DataFrame) -> Table:
    lines = [
        {
            "Task": line.env,
            "Method": line.algorithm,
            "Seed": str(line.seed),
            "Status": "unfinished" if line.status == "running" else line.status,
            "Steps": count(line.steps),
            "Last score": number(line.score),
            "Folder": line.folder,
            "Problem": line.problem,
        }
        for line in frame[~frame["counted"]].itertuples()
    ]
    return _table(
        "Runs not counted", "These runs are in no mean. Leaving out failures flatters a method.", lines
    )
