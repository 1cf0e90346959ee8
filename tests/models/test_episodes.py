from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from acbench.models.episodes import EpisodeCollector, chunks
from acbench.wrappers.spaces import Transition


def collect(lengths, quota, horizon, batches):
    """Row i's episodes last lengths[i] steps and end in a terminal. It observes (i, the time)."""
    rows, found = np.arange(len(lengths)), []
    collector = EpisodeCollector(len(rows), quota, horizon)
    for time in range(10_000):
        now, ends = np.c_[rows, np.full(len(rows), time)], (time + 1) % np.array(lengths) == 0
        if batch := collector.add(Transition(now, now[:, 1], now + np.array([0, 1]), ends, ends), now[:, 1]):
            assert collector.empty
            found.append((time, batch))
        if len(found) == batches:
            return found
    raise AssertionError("too few batches were handed over")


@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(1, 3))
def test_each_row_gives_its_quota_of_whole_episodes_begun_since_the_last_update(lengths, quota):
    updated = -1
    for time, batch in collect(lengths, quota, horizon=100, batches=4):
        assert sorted(episode.observations[0, 0] for episode in batch) == sorted(
            [*range(len(lengths))] * quota
        )
        for observations, actions, rewards, cut in batch:
            row, start = observations[0]
            assert start > updated and start % lengths[row] == 0 and cut is None
            assert (
                list(observations[:, 1])
                == list(actions)
                == list(rewards)
                == [*range(start, start + lengths[row])]
            )
        updated = time


def test_one_environment_wastes_no_step_and_a_long_episode_is_cut():
    episodes = [batch[0] for _, batch in collect([7], quota=1, horizon=5, batches=3)]
    assert [list(episode.rewards) for episode in episodes] == [[0, 1, 2, 3, 4], [5, 6], [7, 8, 9, 10, 11]]
    assert list(episodes[0].cut_observation) == [0, 5]
    assert episodes[1].cut_observation is None


class Pair(NamedTuple):
    flat: np.ndarray
    wide: np.ndarray


@given(st.integers(1, 20), st.integers(1, 8))
def test_chunks_have_one_shape_and_lose_nothing(length, size):
    columns = Pair(np.arange(1, length + 1), np.ones((length, 2), np.uint8))
    pieces = list(chunks(columns, size))
    assert {(piece.wide.shape, piece.wide.dtype.name) for piece in pieces} == {((size, 2), "uint8")}
    assert list(np.concatenate([piece.flat for piece in pieces])) == [*columns.flat, *[0] * (-length % size)]
