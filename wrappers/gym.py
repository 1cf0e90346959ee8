"""Any Gymnasium task, as a batch."""

import os
from functools import partial

import gymnasium
import numpy as np

from acbench.wrappers.batch import Batch, Outcome
from acbench.wrappers.errors import InputError
from acbench.wrappers.names import Task
from acbench.wrappers.options import EnvOptions
from acbench.wrappers.pixels import Pixels, starting_opengl
from acbench.wrappers.spaces import Spaces


def make_one(task: Task, options: EnvOptions, step_cap: int | None = None) -> gymnasium.Env:
    """One copy of the task. `step_cap` is the time limit of a task that has none of its own."""
    assert task.spec is not None
    limit = task.spec.max_episode_steps or step_cap
    if "MUJOCO_GL" in os.environ and "mujoco" in str(task.spec.entry_point):
        with starting_opengl(task.name):  # MuJoCo loads that library even if nothing is drawn
            import mujoco  # noqa: F401
    make = partial(gymnasium.make, task.spec, max_episode_steps=limit, disable_env_checker=True)
    try:
        env = make()
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Cannot make {task.name}: {error}") from error
    if not options.pixels:
        return env
    with env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise InputError(f"pixels=true needs a task that renders to rgb_array, and {task.name} does not.")
    return Pixels(make(render_mode="rgb_array"), task.name)


class GymBatch(Batch):
    """Steps the copies in turn. Gymnasium's SyncVectorEnv spends longer on infos than CartPole on physics."""

    def __init__(self, task: Task, size: int, options: EnvOptions, step_cap: int | None = None) -> None:
        super().__init__(size, options)
        self.envs = [make_one(task, options, step_cap) for _ in range(size)]
        self.spaces = Spaces.of(task.name, self.envs[0].observation_space, self.envs[0].action_space)
        self.observation = np.zeros((size, *self.spaces.observation_shape), self.spaces.observation_dtype)

    def _reset(self, rows: list[int], seeds: list[int]) -> np.ndarray:
        observation = self.observation.copy()
        for row, seed in zip(rows, seeds, strict=True):
            observation[row] = self.envs[row].reset(seed=seed)[0]
        return observation

    def _step(self, actions: np.ndarray) -> Outcome:
        observation = next_observation = np.empty_like(self.observation)
        reward = np.empty(self.size)
        terminal, over = np.zeros(self.size, bool), np.zeros(self.size, bool)
        ended = []
        # A copy, because some environments change their action in place.
        for row, action in enumerate(actions.copy() if self.spaces.continuous else actions.tolist()):
            next_observation[row], reward[row], terminated, truncated, _ = self.envs[row].step(action)
            if terminated or truncated:
                terminal[row], over[row] = terminated, True
                ended.append(row)
        if ended:
            observation = next_observation.copy()
            for row in ended:
                observation[row] = self.envs[row].reset()[0]
        return Outcome(observation, next_observation, reward, terminal, over)

    def close(self) -> None:
        for env in self.envs:
            env.close()
