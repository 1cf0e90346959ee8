"""Whatever stops a run, the same command finishes it as if nothing had."""

import resource
import shutil
import subprocess
import sys
from signal import SIGINT, SIGKILL, SIGTERM, raise_signal

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from interruptions import ENVIRONMENT, by_steps, contents, interrupt, outcome
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import acbench
from acbench.benchmarks.records import RunRecord

TINY = ["tiny_agents:tiny", "CartPole-v1", "--threads", 1, "--checkpoint-seconds", 300, "--out"]


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    assert interrupt("step:850", SIGKILL, [*TINY, folder]).returncode == -SIGKILL
    return folder


@pytest.fixture
def killed(killed_once, folder):
    """The checkpoints, at steps 300 and 600, of a run that was killed at 850."""
    shutil.copytree(killed_once, folder)
    return sorted((folder / "checkpoint").iterdir())


@pytest.mark.parametrize(
    ("moment", "resumes_at"),
    [
        ("record:0", None),
        ("step:100", None),
        ("checkpoint:600", "300"),
        ("evaluation:800", "600"),
        ("evaluation:1000", "900"),
        ("checkpoint:1000", "900"),
        ("record:1000", "1,000"),
    ],
)
def test_kill(moment, resumes_at, train, folder, straight, capsys):
    assert interrupt(moment, SIGKILL, [*TINY, folder]).returncode == -SIGKILL
    assert train().notes == []
    said = capsys.readouterr().err
    assert f"Resuming at step {resumes_at}." in said if resumes_at else "Resuming" not in said
    assert outcome(folder) == outcome(straight)


@pytest.mark.parametrize(
    ("number", "moment", "step"),
    [(SIGINT, "step:450", 450), (SIGTERM, "evaluation:400", 400), (SIGTERM, "evaluation:1000", 1000)],
)
def test_a_signal_loses_no_step(number, moment, step, train, folder, straight):
    result = interrupt(moment, number, [*TINY, folder])
    assert result.returncode == 130
    assert result.stderr.endswith(f"Stopped at step {step:,}. Run the same command to continue.\n")
    assert (RunRecord.read(folder).status, RunRecord.read(folder).steps) == ("running", step)
    train()
    assert outcome(folder) == outcome(straight)


def test_a_second_ctrl_c_stops_at_once(train, folder):
    with by_steps(lambda step: [raise_signal(SIGINT) for _ in range(2)]), pytest.raises(KeyboardInterrupt):
        train()
    assert not (folder / "checkpoint").exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: b"", lambda data: data[::-1]])
def test_a_damaged_checkpoint_falls_back(damage, killed, train, folder, straight, capsys):
    killed[-1].write_bytes(damage(killed[-1].read_bytes()))
    train()
    said = capsys.readouterr().err
    assert "damaged" in said and "Resuming at step 300." in said
    assert outcome(folder) == outcome(straight)


def test_a_log_cut_short_falls_back(killed, train, folder, straight):
    lines = (folder / "episodes.csv").read_text().splitlines(keepends=True)
    kept = [line for line in lines[1:] if int(line.split(",")[0]) <= 300]
    (folder / "episodes.csv").write_text("".join([lines[0], *kept]))
    train()
    assert outcome(folder) == outcome(straight)


def test_with_no_sound_checkpoint_the_logs_are_kept(killed, train, folder):
    for path in killed:
        path.write_bytes(b"rubbish")
    episodes = (folder / "episodes.csv").read_bytes()
    with pytest.raises(acbench.AcbenchError, match=r"No checkpoint .* is sound"):
        train()
    assert (folder / "episodes.csv").read_bytes() == episodes


def test_tensorboard_shows_each_point_once_after_a_resume(killed, train, folder):
    def points():
        events = EventAccumulator(str(folder / "tensorboard")).Reload()
        tags = set(events.Tags()["scalars"]) - {"steps_per_second"}
        return {tag: [(event.step, event.value) for event in events.Scalars(tag)] for tag in tags}

    assert [step for step, _ in points()["evaluation_score"]] == [400, 800]
    train()
    logged = {}
    for step, name, value in (line.split(",") for line in outcome(folder)["metrics"][1:]):
        logged.setdefault(name, []).append((int(step), pytest.approx(float(value), rel=1e-5)))
    assert points() == logged
    assert [step for step, _ in logged["evaluation_score"]] == [400, 800, 1000]


def test_a_task_that_cannot_be_replayed_is_noted(killed, train, monkeypatch):
    def reset(env, *, seed=None, options=None, real=CartPoleEnv.reset):
        return real(env, seed=seed and seed + 1)

    monkeypatch.setattr(type(gymnasium.make("CartPole-v1").unwrapped), "reset", reset)
    assert train().notes == ["The environments could not be replayed, so episodes restarted at 600."]


def test_a_change_of_machine_is_noted_and_the_threads_are_kept(killed, train, folder):
    RunRecord.read(folder).model_copy(update={"hardware": "an abacus"}).write(folder)
    record = train(threads=2)
    assert "Up to step 600, hardware was an abacus." in record.notes
    assert record.threads == 1


def test_a_finished_run_is_skipped(train, folder):
    first, before = train(), contents(folder)
    assert train() == first
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": {"rate": 0.5}}, "rate is 0.01 there, not 0.5"),
        ({"steps": "2k"}, "steps is 1000 there, not 2000"),
        ({"seed": 1}, "seed is 0 there, not 1"),
        ({"env": "Acrobot-v1"}, "env is CartPole-v1 there, not Acrobot-v1"),
    ],
)
def test_another_run_is_never_overwritten(change, message, killed, train, folder):
    before = contents(folder)
    with pytest.raises(acbench.InputError, match=message):
        train(**change)
    assert contents(folder) == before


def test_a_second_process_is_refused(train, folder, straight):
    refused = []

    def intrude(step):
        if step == 500:
            command = [sys.executable, "-m", "acbench", "train", *map(str, TINY), folder]
            refused.append(subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True))

    with by_steps(intrude):
        train(checkpoint_seconds=300)
    assert refused[0].returncode == 2
    assert refused[0].stderr == f"acbench: Another process is training in {folder}.\n"
    assert outcome(folder) == outcome(straight)


def test_a_full_disk_leaves_the_last_checkpoint(train, folder, tmp_path):
    def limit_files():  # to between the first checkpoint's 240 kB and the second's 480 kB
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    arguments = [*TINY, folder, "--set", "ballast=100"]
    result = interrupt("never:0", SIGKILL, arguments, preexec_fn=limit_files)
    assert result.returncode == 1
    assert "The disk is full" in result.stderr and "Traceback" not in result.stderr
    assert RunRecord.read(folder).status == "failed"
    assert [int(path.stem) for path in (folder / "checkpoint").iterdir()] == [300]
    assert train(settings={"ballast": 100}).error is None
    train(settings={"ballast": 100}, out=tmp_path / "roomy")
    assert outcome(folder) == outcome(tmp_path / "roomy")
