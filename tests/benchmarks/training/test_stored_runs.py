"""Folders written by an earlier release, in format 1, must go on working.

Running this file with PYTHONPATH=tests writes them again, which hides a break from us but not from users.
"""

import shutil
from pathlib import Path
from signal import SIGTERM, raise_signal

import numpy as np
import pytest
from interruptions import by_steps

import acbench
from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.reporting.runs import load_runs

STORED = Path(__file__).parent / "format1"
OBSERVATIONS = np.linspace(-1, 1, 12).reshape(4, 3)


def train(folder, settings):
    return acbench.train("a2c", "Pendulum-v1", settings=settings, out=folder, threads=1)


def test_they_open():
    finished, interrupted = load_runs([STORED])
    assert (finished.record.status, interrupted.record.status) == ("finished", "running")
    assert finished.curves["evaluation"].values[-1] == pytest.approx(finished.record.final_score)


@pytest.mark.backend
def test_the_finished_one_loads():
    actions = acbench.load_policy(STORED / "finished")(OBSERVATIONS)
    np.testing.assert_allclose(actions, np.load(STORED / "actions.npy"), atol=1e-5)


@pytest.mark.backend
def test_the_interrupted_one_resumes_to_the_same_policy(folder, capsys):
    """Only nearly the same, since this may be another machine."""
    shutil.copytree(STORED / "interrupted", folder)
    assert train(folder, RunRecord.read(folder).settings).status == "finished"
    assert "Resuming at step 240." in capsys.readouterr().err
    actions = acbench.load_policy(folder)(OBSERVATIONS)
    np.testing.assert_allclose(actions, np.load(STORED / "actions.npy"), atol=1e-4)


def write_them():
    shutil.rmtree(STORED, ignore_errors=True)
    settings = {"steps": 400, "envs": 1, "n_steps": 8, "hidden": 4, "final_episodes": 1}
    train(STORED / "finished", settings)
    np.save(STORED / "actions.npy", acbench.load_policy(STORED / "finished")(OBSERVATIONS))
    with by_steps(lambda step: step == 240 and raise_signal(SIGTERM)), pytest.raises(KeyboardInterrupt):
        train(STORED / "interrupted", settings)
    for lock in STORED.glob("*/.lock"):
        lock.unlink()


if __name__ == "__main__":
    write_them()
