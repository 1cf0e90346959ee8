"""A NumPy agent and some tasks, for tests in which the framework is not the point."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import acbench


class TinySettings(acbench.Settings):
    rate: float = 0.01
    """The step size."""
    ballast: int = 0
    """Numbers that the agent gains at each step, so that its checkpoints grow."""
    poison_at: int = 0
    """The step at which the weights become NaN; 0 is never."""
    reports_loss: bool = True
    """Whether `observe` returns metrics."""


@acbench.register
class Tiny(acbench.Agent):
    """A linear policy whose weights depend on every observation, action and random draw so far."""

    name = "tiny"
    Settings = TinySettings
    action_kinds = ("discrete",)

    @classmethod
    def presets(cls, spaces):
        small = {"steps": 1000, "envs": 2, "eval_every": 400, "eval_episodes": 2, "final_episodes": 3}
        return {"paper": small}

    def __init__(self, spaces, settings, rng):
        super().__init__(spaces, settings, rng)
        self.weights = rng.normal(size=(4, spaces.action_size))
        self.visits = {}
        self.ballast = np.zeros(0)

    def _choose(self, observations, rng):
        preferences = _features(observations) @ self.weights
        return (preferences + rng.gumbel(size=preferences.shape)).argmax(axis=1)

    def act(self, observations):
        self.actions = self._choose(observations, self.rng)
        return self.actions

    def observe(self, transition):
        for features, action in zip(_features(transition.observation), self.actions.tolist(), strict=True):
            key = (action, int(features[0] > 0))
            self.visits[key] = self.visits.get(key, 0) + 1
            self.weights[:, action] += self.settings.rate * features / self.visits[key] ** 0.5
        if self.settings.ballast:
            self.ballast = np.zeros(self.settings.ballast * self.step)
        if self.step == self.settings.poison_at:
            self.weights[:] = np.nan
        return {"loss": np.square(self.weights).sum()} if self.settings.reports_loss else None

    def policy(self):
        return lambda observations, starts, rng: self._choose(observations, rng)


def _features(observations):
    flat = observations.reshape(len(observations), -1)
    return np.tanh(np.stack([part.mean(axis=1) for part in np.array_split(flat, 4, axis=1)], axis=1))


class Timed(gymnasium.Env):
    """Pays 1 a step. The copies made last 1 and 100 steps in turn; with `endless`, for ever."""

    observation_space = Box(0, 1, (4,))
    action_space = Discrete(2)
    made = 0
    seeds: ClassVar[list[int]] = []

    def __init__(self, endless=False, **spaces):
        Timed.made += 1
        self._length = np.inf if endless else (1, 100)[Timed.made % 2]
        vars(self).update(spaces)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.seeds.append(seed)
        self._time = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self._time += 1
        return np.zeros(4, np.float32), 1.0, self._time >= self._length, False, {}


gymnasium.register("ShortOrLong-v0", Timed)
gymnasium.register("NeverEnding-v0", Timed, kwargs={"endless": True})
gymnasium.register("DictSeen-v0", Timed, kwargs={"observation_space": Dict(a=Discrete(2))})
gymnasium.register("ManyButtons-v0", Timed, kwargs={"action_space": MultiDiscrete([2, 2])})
