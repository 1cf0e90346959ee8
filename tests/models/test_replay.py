import copy

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from toy_tasks import COUNTER, Counter

from acbench.models.replay import Replay
from acbench.wrappers.make import make_batch
from acbench.wrappers.names import find_task
from acbench.wrappers.options import EnvOptions
from acbench.wrappers.spaces import Spaces

SPACES = Spaces(Counter.observation_space, Counter.action_space)
sizes = given(capacity=st.integers(1, 12), envs=st.integers(1, 4), steps=st.integers(1, 12))


def fill(replay, envs, steps):
    """Returns the observations added, in order."""
    batch, rng, added = make_batch(find_task(COUNTER), envs, EnvOptions()), np.random.default_rng(0), []
    batch.reset({row: row for row in range(envs)})
    for actions in (rng.random((steps, envs)) < 0.3).astype(np.int32):
        transition, _ = batch.step(actions)
        replay.add(transition, actions)
        added += map(tuple, transition.observation)
    return added


@sizes
def test_it_holds_exactly_the_latest_transitions_and_none_spans_a_reset(capacity, envs, steps):
    replay = Replay(SPACES, capacity)
    latest = fill(replay, envs, steps)[-capacity:]
    sample = replay.sample(500, np.random.default_rng(0))
    assert len(replay) == len(latest)
    assert set(map(tuple, sample.observation)) == set(latest)
    assert (sample.next_observation - sample.observation == [0, 1]).all()
    assert (sample.terminal == sample.action).all(), "only action 1 is a terminal; a time limit is not"


@sizes
def test_a_restored_replay_goes_on_as_the_original_does(capacity, envs, steps):
    original, restored = Replay(SPACES, capacity), Replay(SPACES, capacity)
    fill(original, envs, steps)
    restored.restore(copy.deepcopy(original.snapshot()))
    for replay in (original, restored):
        fill(replay, 1, 2)
    np.testing.assert_equal(*(replay.sample(50, np.random.default_rng(0)) for replay in (original, restored)))


def test_sampling_is_uniform():
    replay = Replay(SPACES, 10)
    fill(replay, 3, 5)
    _, counts = np.unique(
        replay.sample(10_000, np.random.default_rng(0)).observation, axis=0, return_counts=True
    )
    assert np.abs(counts - 1000).max() < 4 * np.sqrt(10_000 * 0.1 * 0.9)


def test_the_memory_estimate_is_what_a_full_replay_holds():
    replay = Replay(SPACES, 10)
    fill(replay, 2, 5)
    assert Replay.bytes_needed(SPACES, 10) == sum(column.nbytes for column in replay.snapshot()["columns"])
