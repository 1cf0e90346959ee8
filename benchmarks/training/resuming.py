"""Choosing the checkpoint that a run goes on from."""

from collections.abc import Callable
from pathlib import Path

from acbench.benchmarks import records
from acbench.benchmarks.training.checkpoints import Checkpoints, State, load
from acbench.benchmarks.training.logs import logs_reach
from acbench.wrappers.errors import AcbenchError


def fall_back_to_sound(folder: Path, say: Callable[[str], None]) -> State | None:
    """The latest sound checkpoint's state, or None if the run has no checkpoint yet.

    Later checkpoints are deleted, since the logs that they describe are about to be cut.
    """
    paths = Checkpoints(folder / records.CHECKPOINTS).paths()
    for index, path in enumerate(paths):
        if (state := load(path)) and logs_reach(folder, state["logs"]):
            for unsound in paths[:index]:
                say(f"Checkpoint {unsound.name}, or a log beside it, is damaged. Using the one before.")
                unsound.unlink()
            return state
    if paths:
        raise AcbenchError(
            f"No checkpoint in {folder} is sound: they, or the logs beside them, are damaged. "
            f"Delete its {records.CHECKPOINTS} folder to start this run again."
        )
    return None
