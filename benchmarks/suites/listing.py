"""What the runner says before it starts, and in place of starting."""

from pathlib import Path

from acbench.benchmarks.suites.jobs import Job
from acbench.benchmarks.suites.needs import Capacity, Needs


def heading(jobs: list[Job], needs: dict[Job, Needs], capacity: Capacity, folder: Path) -> str:
    text = f"{_tally(jobs, folder)}."
    idle = capacity.cores - sum(need.cores for need in needs.values())
    if idle > 0 and any(job.plan.spaces.pixels and not (job.threads or job.stored) for job in needs):
        text += (
            f' {idle} of {capacity.cores} cores will be idle; threads = "auto" in the suite shares them out.'
        )
    return text


def listing(jobs: list[Job], needs: dict[Job, Needs], folder: Path) -> str:
    if not jobs:
        return f"{_tally(jobs, folder)}."
    rows = [(job.name, f"{job.plan.settings.steps:,}", *_asks(needs.get(job)), _state(job)) for job in jobs]
    width = max(len(name) for name, *_ in rows)
    lines = [
        f"{name:<{width}}  {steps:>13}  {cores:>8}  {memory:>9}  {state}"
        for name, steps, cores, memory, state in [("run", "steps", "cores", "memory", "state"), *rows]
    ]
    steps = sum(job.plan.settings.steps for job in jobs)
    return "\n".join([*lines, f"{_tally(jobs, folder)}; {steps:,} steps in all."])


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


def _asks(needs: Needs | None) -> tuple[str, str]:
    if needs is None:
        return "-", "-"
    return f"{needs.cores}{' + GPU' if needs.gpu else ''}", f"{needs.memory / 1e9:,.1f} GB"
