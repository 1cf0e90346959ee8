"""From an environment name, as people type it, to the task that it means."""

import importlib
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import gymnasium
from gymnasium.envs.registration import EnvSpec

import acbench.wrappers.tasks  # noqa: F401 (registers our own tasks)
from acbench.wrappers.errors import InputError, choose, fold, unknown

Protocol = Literal["noop", "sticky", "gymnasium"]

FRAME_SKIP = 4

ATARI_57 = tuple(
    """alien amidar assault asterix asteroids atlantis bank_heist battle_zone beam_rider berzerk bowling
    boxing breakout centipede chopper_command crazy_climber defender demon_attack double_dunk enduro
    fishing_derby freeway frostbite gopher gravitar hero ice_hockey jamesbond kangaroo krull kung_fu_master
    montezuma_revenge ms_pacman name_this_game phoenix pitfall pong private_eye qbert riverraid road_runner
    robotank seaquest skiing solaris space_invaders star_gunner surround tennis time_pilot tutankham
    up_n_down venture video_pinball wizard_of_wor yars_revenge zaxxon""".split()  # noqa: SIM905
)

_ATARI_SPELLINGS: dict[str, Protocol | None] = {
    r"ALE/(.+)-v5": "sticky",
    r"(.+)NoFrameskip-v4": "noop",
    r"(.+)": None,
}


@dataclass(frozen=True)
class Task:
    """An Atari game by its ROM id, or a Gymnasium task by its id."""

    name: str
    protocol: Protocol | None
    """The protocol that the spelling implies. A bare game name implies none."""
    spec: EnvSpec | None = field(default=None, compare=False, repr=False)
    """Carried along, so that a task registered in the user's script can be built in another process."""

    @property
    def is_atari(self) -> bool:
        return self.spec is None


@cache
def atari_games() -> dict[str, str]:
    """Every single-player game that ALE ships, by folded name."""
    import ale_py  # noqa: F401 (registers the games)

    games = (spec.kwargs["game"] for spec in gymnasium.registry.values() if spec.namespace == "ALE")
    return {fold(game): game for game in games}


def find_game(name: str) -> Task | None:
    """The Atari task that `name` spells, if it spells one."""
    for pattern, protocol in _ATARI_SPELLINGS.items():
        match = re.fullmatch(pattern, name.removeprefix("ale_py:"), re.IGNORECASE)
        if match and (game := atari_games().get(fold(re.sub(r"[*.']", "", match[1])))):
            return Task(game, protocol)
    return None


def find_task(name: str) -> Task:
    """Resolves `pong`, `PongNoFrameskip-v4`, `ALE/Pong-v5`, a Gymnasium id or `module:Id`."""
    name = name.strip()
    if game := find_game(name):
        return game
    module, _, env_id = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"Cannot import {module!r} for the environment {name!r}: {error}") from error
    other_atari = re.fullmatch(r"(?:ALE/)?(.+?)(?:Deterministic|NoFrameskip)?-v\d", env_id, re.IGNORECASE)
    specs = {key: spec for key, spec in gymnasium.registry.items() if "ale_py" not in str(spec.entry_point)}
    try:
        spec = specs[choose("environment", env_id, specs)]
    except InputError:
        if other_atari and (game := find_game(other_atari[1])):
            raise InputError(
                f"{name!r} follows neither Atari protocol. Use {game.name!r} for no-op starts, "
                "and add protocol=sticky for sticky actions."
            ) from None
        wanted = re.sub(r"^ALE/(.+)-v5$|NoFrameskip-v4$", r"\1", env_id, flags=re.IGNORECASE)
        raise unknown("environment", wanted, [*specs, *atari_games().values()]) from None
    return Task(f"{module}:{spec.id}" if module else spec.id, "gymnasium", spec)
