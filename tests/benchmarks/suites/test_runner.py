"""Whole suites on this machine, in real processes."""

import signal
import subprocess
import sys

import psutil
import pytest

import acbench
from acbench import AcbenchError, InputError
from acbench.models.backend import available_cores

pytestmark = pytest.mark.usefixtures("no_report")


def test_a_suite_gives_the_results_of_train_and_later_runs_only_new_seeds(bench, tmp_path):
    bench.write("seeds = 2")
    assert len(bench.run().runs) == 2
    assert len({note["pid"] for note in bench.notes()}) == 2
    bench.run(seeds=3)
    assert len(bench.notes()) == 3
    assert {record.status for record in bench.records().values()} == {"finished"}
    assert not list(bench.out.rglob("*.log"))

    for name, record in bench.records().items():
        acbench.train("probe", "CartPole-v1", seed=record.seed, out=tmp_path / "alone" / name, quiet=True)
    suite, alone = bench.results(bench.out), bench.results(tmp_path / "alone")
    assert suite == alone

    with pytest.raises(InputError, match="steps is 1000 there, not 2000"):
        bench.run(seeds=[5, 0], steps=2000)
    assert len(bench.records()) == 3


def test_failures_are_recorded_and_the_rest_go_on(bench):
    bench.write(entry='sweep = { fault = ["raise", "kill", "none"], poison_at = [0, 900] }')
    assert bench.start().wait() == 1
    records = {tuple(record.sweep.values()): record for record in bench.records().values()}
    assert [key for key, record in records.items() if record.status != "failed"] == [("none", 0)]
    assert records["raise", 0].error == "ZeroDivisionError: half way"
    assert "signal 9" in records["kill", 0].error
    assert "diverged" in records["none", 900].error
    assert "Traceback" in (bench.out / "probe/CartPole-v1/fault=raise/poison_at=0/seed-0.log").read_text()
    assert (bench.out / "report" / "index.html").exists()
    said = bench.log.read_text()
    assert "5 of 6 runs failed" in said
    assert "Traceback" not in said
    assert "\x1b" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_suite_checkpoints_and_resumes_exactly(bench, tmp_path, number):
    bench.write("seeds = 2")
    bench.hold.touch()
    runner = bench.start("--jobs", "1")
    bench.wait_for_notes(1)
    with pytest.raises(InputError, match="Another process is running this suite"):
        bench.run()
    runner.send_signal(number)
    assert runner.wait() == 130
    assert "2 of 2 runs left" in bench.log.read_text()
    [record] = bench.records().values()
    assert record.status == "running"
    assert 100 <= record.steps < 1000

    bench.hold.unlink()
    bench.run()
    assert len(bench.notes()) == 2  # the first run did not pass step 100 again
    bench.run(out=tmp_path / "whole")
    assert bench.results(bench.out) == bench.results(tmp_path / "whole")


def test_runs_have_their_own_cores_and_none_outlives_a_killed_runner(bench):
    at_once = min(available_cores(), 2)
    bench.write(f"seeds = {at_once}", settings="has_child = true\nsteps = 1e6")
    bench.hold.touch()
    bench.environment["OPENBLAS_NUM_THREADS"] = "8"
    runner = bench.start()
    bench.wait_for_notes(at_once)
    cores = [core for note in bench.notes() for core in note["cores"]]
    assert len(set(cores)) == len(cores) == at_once
    assert {(note["gpu"], note["blas"]) for note in bench.notes()} == {("", "1")}

    descendants = psutil.Process(runner.pid).children(recursive=True)
    assert {note["pid"] for note in bench.notes()} <= {process.ppid() for process in descendants}
    runner.kill()
    bench.wait_for_deaths(descendants)


def test_a_run_that_cannot_be_loaded_is_marked_failed(bench, tmp_path, monkeypatch):
    (tmp_path / "vanishing.py").write_text(
        "import acbench, tiny_agents\n@acbench.register\nclass Gone(tiny_agents.Tiny):\n    name = 'gone'\n"
    )
    bench.file.write_text('[[runs]]\nalgorithm = "gone"\nenvs = "CartPole-v1"')
    monkeypatch.setattr("acbench.models.registry._registered", acbench.models.registry.algorithms())
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        __import__("vanishing")
    with pytest.raises(AcbenchError, match="No module named 'vanishing'"):
        bench.run()
    assert [record.status for record in bench.records().values()] == ["failed"]


SCRIPT = '''
import sys
import gymnasium
import acbench
from gymnasium.envs.classic_control import CartPoleEnv
from tiny_agents import Tiny, TinySettings

print("started")

class Generous(CartPoleEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 7.0, *rest

class MySettings(TinySettings):
    mine: int = 3
    """A setting of this script."""

@acbench.register
class Mine(Tiny):
    name = "mine"
    Settings = MySettings

gymnasium.register("Generous-v0", Generous, max_episode_steps=2)
result = acbench.run(sys.argv[1], out=sys.argv[2], quiet=True)
print(sorted(result.report.scores["algorithm"]), {"keras", "tensorflow", "jax"} & set(sys.modules))
'''


@pytest.mark.backend
def test_a_script_with_no_main_guard_runs_its_own_classes_and_never_loads_keras(bench, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    bench.file.write_text('steps = 300\n[[runs]]\nalgorithm = ["mine", "a2c"]\nenvs = "Generous-v0"')
    command = [sys.executable, script, bench.file, bench.out]
    done = subprocess.run(command, env=bench.environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n['a2c', 'mine'] set()\n", "")
    assert [record.final_score for record in bench.records().values()] == [14, 14]
