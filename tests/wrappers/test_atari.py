"""Our Atari path on real games. Gymnasium's AtariPreprocessing, on a single emulator, is the reference."""

import gymnasium
import numpy as np
import psutil
import pytest

from acbench.benchmarks.training.plan import make_plan
from acbench.wrappers.atari import AtariBatch
from acbench.wrappers.errors import AcbenchError
from acbench.wrappers.make import make_batch
from acbench.wrappers.names import ATARI_57
from acbench.wrappers.options import PROTOCOLS, EnvOptions

NOOP, FIRE = np.array([0]), np.array([1])


def started(game, protocol="noop", size=1, seed=0, **changes):
    batch = AtariBatch(game, size, EnvOptions(protocol=protocol, **PROTOCOLS[protocol] | changes))
    batch.reset({row: seed + row for row in range(size)})
    return batch


def frames_played(batch):
    """By each emulator's own count. A reset of no rows reports without changing anything."""
    _, info = batch._emulators.reset(options={"reset_mask": np.zeros(batch.size, bool)})
    return info["episode_frame_number"]


def play_one_game(batch, choose):
    transitions, episodes = [], []
    while not episodes:
        transition, episodes = batch.step(choose())
        transitions.append(transition)
    return transitions, episodes[0]


def reference(game, protocol, seed, opening):
    """Gymnasium's pipeline with the emulator seeded as ours is, after the same opening frames."""
    sticky = {"noop": 0.0, "sticky": 0.25}[protocol]
    emulator = gymnasium.make("ALE/Pong-v5", game=game, frameskip=1, repeat_action_probability=sticky)
    env = gymnasium.wrappers.AtariPreprocessing(emulator, noop_max=0)
    emulator.unwrapped.ale.setInt("random_seed", seed)
    emulator.unwrapped.load_game()
    env.reset()
    for action in opening:
        emulator.step(action)
    return env


@pytest.mark.parametrize("protocol", ["noop", "sticky"])
@pytest.mark.parametrize("game", ["breakout", "space_invaders"])
def test_a_whole_game_matches_gymnasium_pixel_for_pixel(game, protocol):
    batch, rng = started(game, protocol), np.random.default_rng(0)
    opening = [1] + [0] * (frames_played(batch)[0] - 1) if protocol == "noop" else []
    env = reference(game, protocol, 0, opening)
    assert not batch.observation[0, :3].any()
    stack, lives, score, steps, game_over, fire = (
        list(batch.observation[0]),
        env.ale.lives(),
        0,
        0,
        False,
        False,
    )
    while not game_over:
        action = rng.integers(batch.spaces.action_size, size=1)
        transition, episodes = batch.step(action)
        frame, reward, game_over, _, info = env.step(1 if fire else action[0])
        stack, score, steps = [*stack[1:], frame], score + reward, steps + 1
        fire = lost_life = protocol == "noop" and 0 < info["lives"] < lives
        lives = info["lives"]
        assert np.array_equal(transition.next_observation[0], stack)
        assert transition.reward[0] == np.sign(reward)
        assert transition.terminal[0] == transition.last[0] == (game_over or lost_life)
        assert episodes == ([(0, score, steps)] if game_over else [])
    assert not batch.observation[0, :3].any()
    assert game == "breakout" or score >= 5, "the game must pay rewards that clipping changes"


def test_there_are_57_benchmark_games():
    assert len(set(ATARI_57)) == 57


@pytest.mark.parametrize("game", ATARI_57)
def test_every_benchmark_game_starts_and_steps(game):
    batch = started(game)
    for action in range(batch.spaces.action_size):
        transition, _ = batch.step(np.array([action]))
    assert batch.spaces.observations.contains(transition.next_observation[0])
    assert transition.next_observation[0, -1].any()


def test_fire_serves_every_ball_and_five_lives_make_one_episode():
    transitions, episode = play_one_game(started("breakout", max_frames=8000), lambda: NOOP)
    assert sum(transition.terminal[0] for transition in transitions) == 5
    assert transitions[-1].terminal[0]
    assert episode.length == len(transitions)


def test_lives_are_not_terminals_when_switched_off():
    batch = started("breakout", life_loss_terminal=False, max_frames=8000)
    transitions, _ = play_one_game(batch, lambda: NOOP)
    assert [time for time, step in enumerate(transitions, 1) if step.terminal[0]] == [len(transitions)]


def test_a_game_without_lives_has_no_false_terminals():
    transitions, episode = play_one_game(started("pong", max_frames=1200), lambda: NOOP)
    assert episode.score < -1
    assert not any(transition.terminal[0] for transition in transitions)


def test_a_policy_that_never_fires_meets_the_cap_as_a_time_limit():
    transitions, episode = play_one_game(started("breakout", "sticky", max_frames=1000), lambda: NOOP)
    assert episode == (0, 0, 250)
    assert transitions[-1].last[0]
    assert not any(transition.terminal[0] for transition in transitions)


def test_only_the_row_that_ended_is_reset():
    batch = started("breakout", size=2, max_frames=64)
    for _ in range(8):
        batch.step(np.array([2, 3]))
    batch.reset({1: 7})
    transitions, episode = play_one_game(batch, lambda: np.array([2, 3]))
    assert (episode.row, episode.length, transitions[-1].last.tolist()) == (0, 16, [True, False])
    assert np.array_equal(transitions[-1].next_observation[:, :3], transitions[-1].observation[:, 1:])
    assert np.array_equal(transitions[-1].next_observation[1], batch.observation[1])
    assert not batch.observation[0, :3].any()


@pytest.mark.parametrize(("protocol", "openings"), [("noop", set(range(1, 30))), ("sticky", {0})])
def test_the_frames_before_the_first_action(protocol, openings):
    batch = started("breakout", protocol)
    seen = {int(batch._emulators.reset()[1]["episode_frame_number"][0]) for _ in range(300)}
    assert seen == openings


@pytest.mark.parametrize(
    ("spelling", "protocol"),
    [("pong", "noop"), ("Pong", "noop"), ("PongNoFrameskip-v4", "noop"), ("ALE/Pong-v5", "sticky")],
)
def test_one_step_is_four_frames_for_every_spelling(spelling, protocol):
    plan = make_plan("a2c", spelling)
    assert (plan.settings.protocol, plan.settings.max_frames) == (protocol, 108_000)
    batch = make_batch(plan.task, 1, plan.settings)
    batch.reset({0: 0})
    before = frames_played(batch)[0]
    batch.step(NOOP)
    assert frames_played(batch)[0] - before == batch.frames_per_step == 4


def test_transitions_are_not_overwritten_by_later_steps():
    batch = started("breakout")
    transition, _ = batch.step(FIRE)
    kept = [array.copy() for array in transition]
    for _ in range(10):
        batch.step(np.array([2]))
    np.testing.assert_equal(list(transition), kept)


def test_an_action_out_of_range_is_refused():
    batch = started("breakout")
    for action in (-1, 4):
        with pytest.raises(ValueError, match="from 0 to 3"):
            batch.step(np.array([action]))


def test_the_joystick_serves_every_ball_and_refuses_nan():
    batch = started("breakout", joystick=True, max_frames=8000)
    transitions, _ = play_one_game(batch, lambda: np.zeros((1, 3), np.float32))
    assert sum(transition.terminal[0] for transition in transitions) == 5
    with pytest.raises(AcbenchError, match="diverged"):
        batch.step(np.full((1, 3), np.nan, np.float32))


def test_a_batch_starts_only_the_threads_it_was_given():
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    before = threads()
    batch = AtariBatch("breakout", 3, EnvOptions(protocol="noop"), threads=1)
    assert len(threads() - before) == 1
    batch.close()
