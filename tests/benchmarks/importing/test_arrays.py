import numpy as np
import pytest

from acbench import InputError


def test_evaluations_give_a_row_per_episode(logs, imported):
    lengths = [[40, 80], [120, 161]]
    np.savez(logs / "evaluations.npz", timesteps=[50, 100], results=[[1, 2], [3, 6]], ep_lengths=lengths)
    run = imported(logs, env="pong")
    assert run.evaluations == [(50, 1, 10), (50, 2, 20), (100, 3, 30), (100, 6, 41)]
    assert (run.record.final_score, run.record.frames, run.record.seconds) == (4.5, 400, None)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"results": [[1.0]]}, "needs the arrays"),
        ({"timesteps": [1, 2], "results": [[1.0]]}, "a row of episodes for each timestep"),
        ({"timesteps": [2, 1], "results": [[1.0], [1.0]]}, "goes backwards"),
        ({"timesteps": [1], "results": [[np.nan]]}, "finite"),
        ({"timesteps": [1], "results": np.array([{}])}, "pickle"),
    ],
)
def test_a_bad_archive_is_refused(logs, imported, arrays, cause):
    np.savez(logs / "evaluations.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        imported(logs)


@pytest.mark.parametrize("name", ["a.npz", "a.npy"])
def test_text_is_not_an_array(write, imported, name):
    with pytest.raises(InputError, match="not a NumPy file"):
        imported(write("1,2,3\n", name))


def test_a_bare_curve_needs_its_interval(logs, imported):
    np.save(logs / "curve.npy", [1.0, 2.0, 4.0])
    with pytest.raises(InputError, match="--every"):
        imported(logs)
    assert imported(logs, every="5k").evaluations == [(0, 1, None), (5000, 2, None), (10000, 4, None)]
