"""The oracle is plain `Replay`, which stores every observation whole."""

import copy
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from acbench.benchmarks.training import checkpoints
from acbench.models import frame_replay
from acbench.models.frame_replay import FrameReplay, replay_for
from acbench.models.replay import Replay
from acbench.wrappers.atari import atari_spaces
from acbench.wrappers.make import make_batch
from acbench.wrappers.names import find_task
from acbench.wrappers.options import EnvOptions
from acbench.wrappers.spaces import Spaces, Transition

ATARI = atari_spaces(EnvOptions())
TINY_STACKS = Spaces(Box(0, 255, (4, 2, 3), np.uint8), Discrete(18), atari=True)
TINY_IMAGES = Spaces(Box(0, 255, (2, 2, 3), np.uint8), Discrete(18))


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frame_replay, "_BLOCK_BYTES", 30)
        yield


def games(spaces, envs, steps, reset_chance, seed=0):
    """Sliding stacks of noise and blank frames, with zero-padded resets that the masks do not reveal."""
    rng = np.random.default_rng(seed)
    depth = 4 if spaces.atari else 1
    shape = (envs, *spaces.observation_shape)
    stacks = np.zeros(shape, np.uint8).reshape(envs, depth, -1)

    def slid(stacks):
        frame = rng.integers(256, size=stacks[:, :1].shape, dtype=np.uint8)
        frame[rng.random(envs) < reset_chance / 2] = 0
        return np.concatenate([stacks[:, 1:], frame], axis=1)

    for _ in range(steps):
        after, terminal = slid(stacks), rng.random(envs) < 0.3
        reward = rng.random(envs, np.float32)
        yield (
            Transition(stacks.reshape(shape), reward, after.reshape(shape), terminal, terminal),
            rng.integers(18, size=envs),
        )
        stacks = np.where(rng.random((envs, 1, 1)) < reset_chance, slid(0 * after), after)


def assert_same(replay, oracle, size=60):
    assert len(replay) == len(oracle)
    ours, theirs = (each.sample(size, np.random.default_rng(0)) for each in (replay, oracle))
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@given(
    spaces=st.sampled_from([TINY_STACKS, TINY_IMAGES]),
    capacity=st.integers(1, 15),
    envs=st.integers(1, 4),
    reset_chance=st.sampled_from([0, 0.2, 1]),
    restore_at=st.integers(0, 19),
    seed=st.integers(0, 99),
)
def test_it_samples_what_plain_replay_does_through_wrapping_resets_and_a_restore(
    spaces, capacity, envs, reset_chance, restore_at, seed
):
    replay = FrameReplay(spaces, capacity)
    oracle = Replay(spaces, capacity, (spaces.observation_shape, np.dtype(np.uint8)))
    for step, added in enumerate(games(spaces, envs, 20, reset_chance, seed)):
        if step == restore_at:
            saved, replay = copy.deepcopy(replay.snapshot()), FrameReplay(spaces, capacity)
            replay.restore(saved)
        replay.add(*added)
        oracle.add(*added)
        assert_same(replay, oracle)


def stored_bytes(tree):
    if isinstance(tree, dict | list):
        return sum(map(stored_bytes, tree.values() if isinstance(tree, dict) else tree))
    return getattr(tree, "nbytes", 0)


def test_breakout_with_lost_lives_game_overs_and_time_limits_costs_one_frame_a_step():
    options = EnvOptions(protocol="noop", life_loss_terminal=True, fire=True, max_frames=640)
    rng, endings, episodes = np.random.default_rng(0), set(), 0
    with closing(make_batch(find_task("breakout"), 2, options)) as batch:
        batch.reset({0: 0, 1: 1})
        replay, oracle = FrameReplay(batch.spaces, 1000), Replay(batch.spaces, 1000)
        for actions in rng.integers(4, size=(500, 2)):
            transition, finished = batch.step(actions)
            replay.add(transition, actions)
            oracle.add(transition, actions)
            over = [episode.row for episode in finished]
            endings |= {(transition.terminal[row], row in over) for row in transition.last.nonzero()[0]}
            episodes += len(finished)
    assert endings == {(True, False), (True, True), (False, True)}
    assert_same(replay, oracle, size=2000)
    first_frames = 2 + episodes
    assert stored_bytes(replay.snapshot()) <= FrameReplay.bytes_needed(ATARI, 1000 + first_frames)


def test_a_million_atari_transitions_fit_in_7_5_gb_however_long_the_run():
    replay = FrameReplay(ATARI, 300)
    for added in games(ATARI, 2, 600, reset_chance=0.01):
        replay.add(*added)
    assert 7.0e9 < stored_bytes(replay.snapshot()) / 300 * 1e6 < 7.5e9
    assert 7.0e9 < FrameReplay.bytes_needed(ATARI, 10**6) < 7.5e9


def test_saving_and_restoring_hold_no_second_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_replay, "_BLOCK_BYTES", 2**18)
    replay, folder = FrameReplay(ATARI, 2000), checkpoints.Checkpoints(tmp_path)
    for added in games(ATARI, 8, 300, reset_chance=0.01):
        replay.add(*added)
    size = FrameReplay.bytes_needed(ATARI, 2000)
    tracemalloc.start()
    try:
        folder.save(1, replay.snapshot())
        saving = tracemalloc.get_traced_memory()[1]
        restored = FrameReplay(ATARI, 2000)
        restored.restore(checkpoints.load(folder.paths()[0]))
        restoring = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < 0.2 * size
    assert restoring < 1.2 * size
    assert_same(restored, replay)


def test_a_cleared_replay_holds_no_frames_and_can_be_filled_again():
    replay, oracle = FrameReplay(ATARI, 5), Replay(ATARI, 5)
    for added in games(ATARI, 1, 8, reset_chance=0):
        replay.add(*added)
    replay.clear()
    assert len(replay) == 0
    assert stored_bytes(replay.snapshot()) == 0
    for added in games(ATARI, 1, 3, reset_chance=0, seed=1):
        replay.add(*added)
        oracle.add(*added)
    assert_same(replay, oracle)


def test_only_images_get_frame_replay():
    assert replay_for(ATARI) is FrameReplay
    assert replay_for(Spaces(Box(0, 255, (64, 64, 9), np.uint8), Discrete(2))) is FrameReplay
    assert replay_for(Spaces(Box(0, 1, (4,)), Discrete(2))) is Replay
