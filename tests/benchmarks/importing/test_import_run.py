import numpy as np
import pytest

from acbench import InputError, import_run
from acbench.benchmarks.importing.budget import infer_budget
from acbench.benchmarks.importing.log import Log, score_rows
from acbench.benchmarks.records import RunRecord


@pytest.fixture
def table(write):
    return write("steps,elapsed,mean,stdev\n1000,5,1,0\n2000,9,2,0\n", "scores.txt")


@pytest.mark.parametrize(
    ("typed", "env", "protocol", "frames"),
    [
        ("Pong", "pong", "noop", 8000),
        ("MsPacmanNoFrameskip-v4", "ms_pacman", "noop", 8000),
        ("ALE/Pong-v5", "pong", "sticky", 8000),
        ("HalfCheetah-v1", "HalfCheetah-v1", "gymnasium", 2000),
    ],
)
def test_the_record(table, imported, typed, env, protocol, frames):
    assert imported(table, env=typed, seed=4, label="PPO & co").record == RunRecord(
        algorithm="ppo",
        label="PPO & co",
        env=env,
        protocol=protocol,
        seed=4,
        status="finished",
        settings={"steps": 2000},
        steps=2000,
        frames=frames,
        seconds=9,
        final_score=2,
        imported_from="ChainerRL table",
    )


@pytest.mark.parametrize("budget", [25_000, 300_000, 10**6, 2_500_000, 10**7, 12_500_000, 2 * 10**8])
def test_seeds_that_end_near_a_budget_share_it(budget):
    ends = np.random.default_rng(0).uniform(0.99, 1.01, 20) * budget
    assert {infer_budget(Log("", score_rows([end], [0]))) for end in ends} == {budget}


def test_unfinished_episodes_do_not_split_seeds(logs, write, imported):
    for length, end in [(500, 24_000), (450, 23_400), (900, 21_600)]:
        for row in range(4):
            write("r,l,t\n" + f"1,{length},1\n" * (25_000 // 4 // length), f"{row}.monitor.csv")
        record = imported(logs).record
        assert (record.settings["steps"], record.steps) == (25_000, end)


def test_a_stated_budget(table, imported):
    near = imported(table, steps="1_990")
    assert (near.record.settings, near.record.final_score, near.notes) == ({"steps": 1990}, 2, "")
    cut = imported(table, steps="1e3")
    assert (cut.evaluations, cut.record.steps, cut.record.seconds) == ([(1000, 1, None)], 1000, 5)
    assert "left out" in cut.notes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "at least 1"),
        ({"steps": 10}, "no scores.*beyond the budget"),
        ({"seed": -1}, "at least 0"),
        ({"env": " "}, "--env is empty"),
        ({"kind": "evaluation"}, "Did you mean 'evaluations'"),
        ({"unit": "frames"}, "Only Atari"),
        ({"num_envs": 2}, "--num-envs does not apply to a table"),
    ],
)
def test_bad_options_write_nothing(table, imported, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        imported(table, **options)
    assert not (tmp_path / "runs").exists()


def test_a_folder_must_hold_one_run(logs, write, imported):
    with pytest.raises(InputError, match="no file or folder"):
        imported(logs / "absent")
    with pytest.raises(InputError, match="no logs"):
        imported(logs)
    write("", "a.csv")
    write("", "b.csv")
    with pytest.raises(InputError, match=r"a\.csv, b\.csv"):
        imported(logs)


def test_nothing_is_overwritten(table, logs):
    before = table.read_bytes()
    for out in (table, logs):
        with pytest.raises(InputError, match="already exists"):
            import_run(table, algorithm="a3c", env="pong", out=out)
    assert (list(logs.iterdir()), table.read_bytes()) == ([table], before)


def test_a_failed_write_leaves_nothing(table, imported, tmp_path, monkeypatch):
    def full_disk(record, folder):
        raise OSError("No space left on device")

    monkeypatch.setattr(RunRecord, "write", full_disk)
    with pytest.raises(OSError, match="No space"):
        imported(table)
    assert not (tmp_path / "runs").exists()
