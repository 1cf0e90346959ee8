"""What the runner says before it starts, and in place of starting."""

from pathlib import Path

from acbench.benchmarks.suites.jobs import Job
from acbench.benchmarks.suites.needs import Capacity, Needs, memory_needed


def heading(jobs: list[Job], needs: dict[Job, Needs], capacity: Capacity, folder: Path) -> str:
    text = f"{_tally(jobs, folder)}."
    idle = capacity.cores - sum(need.cores for need in needs.values())
    if idle > 0 and any(job.plan.spaces.pixels and not (job.threads or job.stored) for job in needs):
        text += (
            f' {idle} of {capacity.cores} cores will be idle; threads = "auto" in the suite shares them out.'
        )
    return text


def listing(jobs: list[Job], folder: Path) -> str:
    if not jobs:
        return f"{_tally(jobs, folder)}."
    memory = {job: memory_needed(job.plan) for job in jobs}
    rows = [(job.name, f"{job.plan.settings.steps:,}", _gigabytes(memory[job]), _state(job)) for job in jobs]
    width = max(len(name) for name, *_ in rows)
    lines = [
        f"{name:<{width}}  {steps:>13}  {size:>9}  {state}"
        for name, steps, size, state in [("run", "steps", "memory", "state"), *rows]
    ]
    steps = sum(job.plan.settings.steps for job in jobs)
    summary = f"{_tally(jobs, folder)}; {steps:,} steps; up to {_gigabytes(max(memory.values()))} a run."
    return "\n".join([*lines, summary])


def _tally(jobs: list[Job], folder: Path) -> str:
    finished = sum(job.finished for job in jobs)
    already = f", {finished:,} already finished" if finished else ""
    return f"{len(jobs):,} run{'' if len(jobs) == 1 else 's'} in {folder}{already}"


def _state(job: Job) -> str:
    if job.stored is None:
        return "new"
    if job.finished:
        return "finished"
    return f"{'failed' if job.stored.status == 'failed' else 'started'}, at step {job.stored.steps:,}"


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
