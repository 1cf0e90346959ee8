import numpy as np
import pytest

from acbench import InputError

HEADER = '#{"t_start": 100.0, "env_id": "PongNoFrameskip-v4"}\nr,l,t\n'
FIRST = HEADER + "-21.0,400,1.5\n-19.5,802,6.0\n"
SECOND = HEADER.replace("100.0", "102.0") + "-20.0,1200,0.5\n"
FIRST_ROWS = [(100, -21, 100, 1.5), (301, -19.5, 201, 6)]


def test_atari_lengths_are_frames_and_environments_merge_by_the_clock(write, logs, imported):
    write(FIRST, "0.monitor.csv")
    write(SECOND, "1.monitor.csv")
    write(HEADER, "2.monitor.csv")
    write(HEADER + "21,400,1\n", "eval.monitor.csv")
    run = imported(logs, env="Pong")
    assert run.episodes == [(100, -21, 100, 1.5), (400, -20, 300, 2.5), (601, -19.5, 201, 6)]
    assert run.evaluations == []
    assert (run.record.steps, run.record.frames, run.record.seconds) == (601, 2404, 6)
    assert run.record.final_score is None


@pytest.mark.parametrize("options", [{"env": "Hopper-v1"}, {"env": "pong", "unit": "steps"}])
def test_other_lengths_are_steps(write, imported, options):
    assert imported(write(FIRST), **options).episodes == [(400, -21, 400, 1.5), (1202, -19.5, 802, 6)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FIRST.replace("\n", "\r\n"),
        FIRST.replace("\n", "\n\n"),
        FIRST.replace("#{", "# {"),
        '"#{""t_start"": 100.0";" ""env_id"": ""PongNoFrameskip-v4""}";\n'
        "r;l;t\n-21;400;1,5\n;;\n-19,5;802;6\n",
        '"#{""t_start"": 100.0, ""env_id"": ""PongNoFrameskip-v4""}",,,\n'
        '"t","l","r",\n"1.5","400","-21",\n"6","802","-19.5",\n',
    ],
)
def test_a_resaved_monitor_reads_the_same(write, imported, text):
    assert imported(write(text), env="pong").episodes == FIRST_ROWS
    assert "'PongNoFrameskip-v4'" in imported(write(text), env="breakout").notes


def test_missing_monitors_are_noticed_and_can_be_made_up_for(write, logs, imported):
    write(HEADER + "1,400,1\n" * 10, "0.monitor.csv")
    np.savez(logs / "evaluations.npz", timesteps=[8000], results=[[3.0, 5.0]])
    assert "--num-envs" in imported(logs, env="pong").notes
    run = imported(logs, env="pong", num_envs=8)
    assert run.episodes[-1] == (8000, 1, 100, 1)
    assert (run.record.final_score, run.notes) == (4, "")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,400,2\n1,400,1\n", "line 4: 't' goes backwards"),
        ("1,400,1\n1,40", "line 4: 2 cells"),
        (",400,1\n", "line 3: an episode needs"),
        ("#DIV/0!,400,1\n", "line 3: '#DIV/0!'"),
        ("1,-4,1\n", "line 3: 'l' must be a whole number"),
        ("", "no scores"),
    ],
)
def test_a_broken_monitor_is_refused(write, imported, rows, cause):
    with pytest.raises(InputError, match=cause):
        imported(write(HEADER + rows))


def test_monitors_must_be_of_one_run(write, logs, imported):
    write(FIRST, "0.monitor.csv")
    write(SECOND.replace("Pong", "Qbert"), "1.monitor.csv")
    with pytest.raises(InputError, match="different tasks"):
        imported(logs)
    with pytest.raises(InputError, match="there are 2 monitor files"):
        imported(logs, num_envs=1)
