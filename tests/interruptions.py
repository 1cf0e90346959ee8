"""Training that is cut short at an exact moment, and comparing what runs leave behind.

`python -m interruptions MOMENT SIGNAL ARGUMENTS` is `acbench train ARGUMENTS`, sending itself the signal.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from acbench.benchmarks import cli
from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.training import checkpoints, trainer
from acbench.benchmarks.training.clock import Clock
from acbench.benchmarks.training.learner import Learner
from acbench.wrappers.atari import AtariBatch


def importing_from(*folders):
    """This environment, with the folders ahead of any PYTHONPATH, which may be where acbench is."""
    entries = [*map(str, folders), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, entries))}


ENVIRONMENT = importing_from(Path(__file__).parent) | {"OMP_NUM_THREADS": "1"}


@contextmanager
def by_steps(after_step=lambda step: None):
    """Makes a second of the run's clock a step, so that checkpoints fall at known places."""
    latest = [0]

    def advance(learner, real=Learner.advance):
        result = real(learner)
        latest[0] = learner.agent.step
        after_step(latest[0])
        return result

    with (
        patch.object(Learner, "advance", advance),
        patch.object(Clock, "seconds", property(lambda clock: latest[0])),
        patch.object(AtariBatch, "steps_between_seeds", 100),  # so that a short run is seeded again too
    ):
        yield latest


def interrupt(moment, number, arguments, **options):
    command = [sys.executable, "-m", "interruptions", moment, number.name, *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, **options)


def outcome(folder):
    """All that a run should repeat bit for bit."""
    record = RunRecord.read(folder)
    [path] = (folder / "checkpoint").iterdir()
    episodes, metrics = ((folder / name).read_text().splitlines() for name in ("episodes.csv", "metrics.csv"))
    return {
        "record": (record.status, record.steps, record.final_score),
        "episodes": [line.rpartition(",")[0] for line in episodes],
        "evaluations": (folder / "evaluations.csv").read_text().splitlines(),
        "metrics": [line for line in metrics if "steps_per_second" not in line],
        "learner": _comparable(checkpoints.load(path)["learner"]),
        "files": sorted(path.name for path in folder.iterdir() if path.name != ".lock"),
    }


def _comparable(node):
    if isinstance(node, dict):
        return {key: _comparable(item) for key, item in node.items()}
    if isinstance(node, list):
        return [_comparable(item) for item in node]
    return (node.shape, node.tobytes()) if isinstance(node, np.ndarray) else node


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _main(moment, name, *arguments):
    """MOMENT is `step:N`, or the first `evaluation:N`, `checkpoint:N` or `record:N` from step N on."""
    kind, first = moment.split(":")

    def strike(now, step):
        if now == kind and step >= int(first):
            signal.raise_signal(signal.Signals[name])

    def play(policy, *rest, real=trainer.play):
        return real(lambda *inputs: strike("evaluation", latest[0]) or policy(*inputs), *rest)

    def savez(path, real=np.savez, **arrays):
        real(path, **arrays)
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        strike("checkpoint", latest[0])
        path.write_bytes(whole)

    def write(record, folder, real=RunRecord.write):
        strike("record", latest[0])
        real(record, folder)

    with ExitStack() as stack:
        latest = stack.enter_context(by_steps(lambda step: strike("step", step)))
        stack.enter_context(patch.object(trainer, "play", play))
        stack.enter_context(patch.object(np, "savez", savez))
        stack.enter_context(patch.object(RunRecord, "write", write))
        sys.argv = ["acbench", "train", *arguments]
        cli.main()


if __name__ == "__main__":
    _main(*sys.argv[1:])
