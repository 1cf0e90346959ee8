import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from interruptions import importing_from

from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.suites import runner
from acbench.benchmarks.training.checkpoints import Checkpoints, load

HERE = Path(__file__).parent


class Bench:
    """A scratch folder with a suite file of probe runs, and ways to run it and watch it."""

    def __init__(self, folder):
        self.file, self.out, self.notes_folder = folder / "suite.toml", folder / "out", folder / "notes"
        self.hold, self.log = self.notes_folder / "hold", folder / "runner.log"
        self.notes_folder.mkdir()
        self.environment = importing_from(HERE, HERE.parents[1])
        self.started = []

    def write(self, top="", entry="", settings=""):
        self.file.write_text(
            f'{top}\n[[runs]]\nalgorithm = "probe_agent:probe"\nenvs = ["CartPole-v1"]\n{entry}\n'
            f'[runs.set]\nnotes = "{self.notes_folder}"\n{settings}\n'
        )

    def run(self, **options):
        return runner.run(self.file, **{"out": self.out, "quiet": True} | options)

    def start(self, *options):
        command = [sys.executable, "-m", "acbench", "run", self.file, "--out", self.out, *options]
        with self.log.open("w") as log:
            self.started.append(subprocess.Popen(command, env=self.environment, stdout=log, stderr=log))
        return self.started[-1]

    def notes(self):
        return [json.loads(path.read_text()) for path in self.notes_folder.glob("*.json")]

    def wait_until(self, condition):
        """The limit only turns a hang into a failure."""
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def wait_for_notes(self, count):
        self.wait_until(lambda: len(self.notes()) >= count or self.started[-1].poll() is not None)
        assert len(self.notes()) >= count, self.log.read_text()

    def wait_for_deaths(self, processes):
        self.wait_until(lambda: not any(map(_is_alive, processes)))

    def records(self):
        folders = sorted(path.parent for path in self.out.rglob("run.json"))
        return {folder.relative_to(self.out).as_posix(): RunRecord.read(folder) for folder in folders}

    @staticmethod
    def results(out):
        """Each run's episodes without their times, its evaluations and its final weights."""
        return {
            folder.relative_to(out): (
                [line.rpartition(",")[0] for line in (folder / "episodes.csv").read_text().splitlines()],
                (folder / "evaluations.csv").read_text(),
                _weights(folder),
            )
            for folder in (path.parent for path in out.rglob("run.json"))
        }


def _weights(folder):
    state = load(Checkpoints(folder / "checkpoint").paths()[0])["learner"]["agent"]
    return state["weights"].tobytes()


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    made = Bench(tmp_path)
    yield made
    for process in made.started:
        process.kill()
        process.wait()


@pytest.fixture
def no_report(monkeypatch):
    """Drawing a report takes longer than the runs of these tests."""
    monkeypatch.setattr(runner, "_report", lambda folder, quiet: None)
