import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_tasks import COUNTER, TIME_LIMIT, Counter

from acbench.wrappers.make import make_batch
from acbench.wrappers.names import find_task
from acbench.wrappers.options import PROTOCOLS, EnvOptions
from acbench.wrappers.resumable import ResumableBatch


def resumable(name, size, period, seed=0, **options):
    batch = make_batch(find_task(name), size, EnvOptions(**options))
    batch.steps_between_seeds = period
    return ResumableBatch(batch, np.random.default_rng(seed))


def play(envs, steps, seed=0):
    space, rng = envs.batch.spaces.actions, np.random.default_rng(seed)
    if envs.batch.spaces.continuous:
        actions = rng.uniform(space.low, space.high, (steps, envs.batch.size, *space.shape)).astype(
            np.float32
        )
    else:
        actions = rng.integers(space.n, size=(steps, envs.batch.size))
    return [envs.step(row) for row in actions]


def assert_resumes(name, size, period, before, after, **options):
    original, other = (resumable(name, size, period, seed, **options) for seed in (0, 1))
    play(original, before)
    assert other.restore(original.snapshot())
    expected = play(original, after, seed=1)
    np.testing.assert_equal(play(other, after, seed=1), expected)
    assert any(episodes for _, episodes in expected)


@given(size=st.integers(1, 3), period=st.integers(1, 12), before=st.integers(0, 40))
def test_it_resumes_from_any_step_on_any_schedule(size, period, before):
    assert_resumes(COUNTER, size, period, before, after=8)


def test_it_resumes_a_mujoco_task():
    assert_resumes("Hopper-v5", 2, period=40, before=100, after=60)


@pytest.mark.parametrize("protocol", ["noop", "sticky"])
def test_it_resumes_an_atari_game(protocol):
    assert_resumes("breakout", 2, 250, before=400, after=200, protocol=protocol, **PROTOCOLS[protocol])


def test_the_history_stays_short():
    envs = resumable(COUNTER, 3, period=10)
    for seed in range(100):
        play(envs, 1, seed)
        assert len(envs.snapshot()["actions"]) <= 10 + TIME_LIMIT


def test_a_snapshot_can_be_restored_twice():
    envs = resumable(COUNTER, 2, period=4)
    play(envs, 9)
    saved = envs.snapshot()
    for _ in range(2):
        assert envs.restore(saved)
        play(envs, 9)


def test_seeds_give_rows_and_runs_episodes_of_their_own():
    starts = [resumable(COUNTER, 4, 10, seed).observation[:, 0] for seed in (0, 1)]
    assert len(np.unique(starts)) == 8


def test_a_task_that_ignores_its_seed_is_restarted(monkeypatch):
    resets = itertools.count()

    def reset(env, *, seed=None, options=None):
        env._state = np.float32([next(resets), 0])
        return env._state, {}

    monkeypatch.setattr(Counter, "reset", reset)
    original, other = (resumable(COUNTER, 2, period=100) for _ in range(2))
    original.step(np.zeros(2, int))
    assert not other.restore(original.snapshot())
    assert other.step(np.ones(2, int))[1] == [(0, 3, 1), (1, 3, 1)]
