import subprocess
import sys

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from acbench import InputError


def write_events(path, points, start=1000):
    """Each point is (tag, step, value), a second after the last. Arrays are written as tensors."""
    with path.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=start, file_version="brain.Event:2").SerializeToString())
        for second, (tag, step, value) in enumerate(points, start + 1):
            event = Event(wall_time=second, step=step)
            plain = not isinstance(value, np.ndarray)
            fields = {"simple_value": value} if plain else {"tensor": make_tensor_proto(value)}
            event.summary.value.add(tag=tag, **fields)
            writer.write(event.SerializeToString())
    return path


@pytest.fixture
def events(logs):
    points = [
        ("rollout/ep_rew_mean", 100, 1.5),
        ("histogram", 100, np.zeros(3)),
        ("eval/mean_reward", 200, np.array(2.5, np.float32)),
        ("eval/mean_reward", 300, np.array(3.5, np.float32)),
    ]
    return write_events(logs / "events.out.tfevents.1", points)


def test_plain_and_tensor_scalars(events, imported):
    run = imported(events)
    assert run.episodes == [(100, 1.5, None, 1)]
    assert run.evaluations == [(200, 2.5, None), (300, 3.5, None)]
    assert (run.record.final_score, run.record.seconds) == (3.5, 4)


def test_a_resumed_run_replaces_the_steps_that_it_repeats(events, logs, imported):
    write_events(logs / "events.out.tfevents.2", [("eval/mean_reward", 250, 9.0)], start=2000)
    run = imported(logs)
    assert run.evaluations == [(200, 2.5, None), (250, 9, None)]
    assert "restarts at step 250" in run.notes


def test_chosen_tags(logs, imported):
    path = write_events(logs / "events.out.tfevents.1", [("return", 1, 7.0), ("samples", 1, 500)])
    with pytest.raises(InputError, match=r"--score-column.*'return', 'samples'"):
        imported(path)
    assert imported(path, score_column="return").evaluations == [(1, 7, None)]
    assert imported(path, score_column="return", step_column="samples").evaluations == [(500, 7, None)]


def test_a_cut_off_file_is_read_and_a_damaged_one_refused(events, imported):
    whole = events.read_bytes()
    events.write_bytes(whole[:-5])
    run = imported(events)
    assert run.evaluations == [(200, 2.5, None)]
    assert "cut off" in run.notes
    events.write_bytes(whole.replace(b"histogram", b"hystogram"))
    with pytest.raises(InputError, match="checksum"):
        imported(events)


def test_the_command_loads_no_deep_learning_framework(events, tmp_path):
    options = ["--algorithm", "ppo", "--env", "pong", "--seed", "3", "--steps", "1k", "--out", "run"]
    command = [sys.executable, "-X", "importtime", "-m", "acbench", "import", events, *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "ppo on pong, 300 steps, final score 3.5" in done.stdout
    assert "short of the budget of 1,000" in done.stderr
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in modules
    assert not modules & {"tensorflow", "keras", "jax"}
