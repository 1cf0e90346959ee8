"""From a suite to its runs, each with a checked plan and a folder of its own."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from acbench.benchmarks.files import path_part
from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.suites.file import Draws, Entry, Suite, parse_seeds
from acbench.benchmarks.training.plan import Plan, make_plan
from acbench.benchmarks.training.run import default_folder, stored_record
from acbench.models.agent import Agent
from acbench.models.registry import find_algorithm
from acbench.models.settings import parse_count
from acbench.wrappers.errors import InputError

MOST_RUNS = 100_000


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    """Its folder, from the suite's."""
    folder: Path
    plan: Plan
    threads: int | Literal["auto"] | None
    gpu: bool
    """Whether the suite allows it one."""
    stored: RunRecord | None
    """What its folder held when the suite started."""

    @property
    def finished(self) -> bool:
        return self.stored is not None and self.stored.status == "finished"


def expand(suite: Suite, out: Path, seeds: Any = None, steps: Any = None) -> list[Job]:
    """Algorithms x tasks x sweeps x seeds. `seeds` and `steps` outrank the suite's. Nothing is written."""
    entries = suite.entries()
    if seeds is not None:
        entries = [entry.model_copy(update={"seeds": parse_seeds(seeds)}) for entry in entries]
    budget = None if steps is None else parse_count(steps)
    if (size := sum(entry.size for entry in entries)) > MOST_RUNS:
        raise InputError(
            f"The suite has {size:,} runs; the most is {MOST_RUNS:,}. Use fewer seeds or values."
        )

    jobs: list[Job] = []
    owners: dict[str, int] = {}
    for number, entry in enumerate(entries, start=1):
        try:
            plans = list(_plans(entry, budget))
        except InputError as error:
            raise InputError(f"[[runs]] {number}: {error}") from None
        for plan in plans:
            name = _folder_name(plan)
            _claim(name, number, owners)
            jobs.append(
                Job(name, out / name, plan, entry.threads, entry.gpu, stored_record(plan, out / name))
            )
    return jobs


def _plans(entry: Entry, budget: int | None) -> Iterator[Plan]:
    for agent_class in map(find_algorithm, entry.algorithm):
        fixed, axes = _settings(entry, agent_class, budget)
        for env, *values in itertools.product(entry.envs, *axes.values()):
            settings = fixed | dict(zip(axes, values, strict=True))
            plan = make_plan(agent_class, env, preset=entry.preset, settings=settings, label=entry.label)
            resolved = plan.settings.model_dump(mode="json")
            sweep = {name: resolved[name] for name in sorted(axes)}
            yield from (replace(plan, seed=seed, sweep=sweep) for seed in entry.seeds)


def _settings(
    entry: Entry, agent_class: type[Agent], budget: int | None
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The settings that the entry fixes, and the values of those that it sweeps."""
    fixed = agent_class.Settings.spell(entry.set)
    axes = {}
    for key, axis in entry.sweep.items():
        [name] = agent_class.Settings.spell({key: 1 if isinstance(axis, Draws) else axis[0]})
        if name in fixed or name in axes:
            raise InputError(f"The setting {name!r} is given twice.")
        axes[name] = axis.values(name) if isinstance(axis, Draws) else axis
    if "steps" in axes and (budget is not None or entry.steps):
        raise InputError("steps is swept, so it cannot also be given as steps or --steps.")
    if "steps" in fixed and entry.steps:
        raise InputError("The setting 'steps' is given twice: as steps, and in set.")
    steps = entry.steps if budget is None else budget
    return fixed | ({} if steps is None else {"steps": steps}), axes


def _folder_name(plan: Plan) -> str:
    folder = default_folder(plan)
    swept = [path_part(f"{name}={_spelled(value)}") for name, value in plan.sweep.items()]
    return Path(folder.parent, *swept, folder.name).as_posix()


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).strip("[]")


def _claim(name: str, entry: int, owners: dict[str, int]) -> None:
    key = name.casefold()  # as some file systems compare names
    if owners.get(key) == entry:
        raise InputError(
            f"[[runs]] {entry} has two runs for the folder {name}. List each algorithm, task and swept "
            "value once, and give no label to several algorithms."
        )
    if key in owners:
        raise InputError(
            f"[[runs]] {owners[key]} and {entry} would share the folder {name}. "
            "Give one another label, or move the setting in which they differ to sweep."
        )
    owners[key] = entry
