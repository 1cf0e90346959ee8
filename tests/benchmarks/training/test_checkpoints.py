import numpy as np
import pytest

from acbench.benchmarks.training.checkpoints import Checkpoints, load


def test_a_state_comes_back_with_its_types(tmp_path):
    state = {
        "rng": np.random.default_rng(0).bit_generator.state,
        "table": {3: 0.1, (1, (2, "a")): [np.float32(0.3), None], np.int64(7): -np.inf},
        "frames": np.arange(6, dtype=np.uint8).reshape(2, 3),
    }
    Checkpoints(tmp_path).save(5, state)
    assert repr(load(Checkpoints(tmp_path).paths()[0])) == repr(state)


def test_only_the_two_latest_are_kept(tmp_path):
    for step in (9, 10, 100):
        Checkpoints(tmp_path).save(step, {"step": step})
    assert [load(path) for path in Checkpoints(tmp_path).paths()] == [{"step": 100}, {"step": 10}]


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        Checkpoints(tmp_path).save(1, {"objects": np.array([print])})
    assert not list(tmp_path.iterdir())


def test_no_damaged_byte_goes_unnoticed(tmp_path):
    """The array is longer than one read, so a damaged shape would not reach the checksum by itself."""
    weights = np.arange(9999, dtype=np.float32)
    Checkpoints(tmp_path).save(1, {"weights": weights})
    [path] = tmp_path.iterdir()
    sound = path.read_bytes()
    for place in [*range(250), *range(len(sound) - 450, len(sound))]:
        for bits in (0x01, 0xFF):
            damaged = bytearray(sound)
            damaged[place] ^= bits
            path.write_bytes(damaged)
            state = load(path)
            assert state is None or np.array_equal(state["weights"], weights)
