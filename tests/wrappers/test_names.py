import gymnasium
import pytest

from acbench.wrappers.errors import InputError
from acbench.wrappers.names import ATARI_57, Task, find_task


@pytest.mark.parametrize("game", ["pong", "ms_pacman", "up_n_down"])
def test_gymnasiums_ids_mean_the_game_and_protocol_that_they_mean_there(game):
    camel = game.title().replace("_", "")
    for env_id in (f"ALE/{camel}-v5", f"{camel}NoFrameskip-v4"):
        task, theirs = find_task(env_id), gymnasium.spec(env_id).kwargs
        assert task.name == theirs["game"]
        assert task.protocol == ("sticky" if theirs["repeat_action_probability"] else "noop")


def test_every_benchmark_game_is_found_by_its_own_name():
    assert [find_task(game) for game in ATARI_57] == [Task(game, None) for game in ATARI_57]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Q*bert", "qbert"),
        ("Ms. Pac-Man", "ms_pacman"),
        (" SPACE invaders ", "space_invaders"),
        ("ale_py:ALE/Pong-v5", "pong"),
        ("cartpole-V1", "CartPole-v1"),
        ("toy_tasks:Cues-v0", "toy_tasks:Cues-v0"),
    ],
)
def test_names_as_people_type_them(typed, name):
    assert find_task(typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("brekout", "Did you mean 'breakout'"),
        ("ALE/Brekout-v5", "Did you mean 'breakout'"),
        ("CartPole-v9", "Did you mean 'CartPole-v"),
        ("Pong-v4", "neither Atari protocol"),
        ("PongNoFrameskip-v0", "neither Atari protocol"),
        ("no_such_module:Task-v0", "Cannot import 'no_such_module'"),
        ("", "Unknown environment"),
    ],
)
def test_bad_names_are_explained(typed, message):
    with pytest.raises(InputError, match=message):
        find_task(typed)


def test_a_users_task_may_have_an_argument_called_game(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Board-v0", "boards:Board", kwargs={"game": "go"})
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert find_task("Board-v0").spec is spec
