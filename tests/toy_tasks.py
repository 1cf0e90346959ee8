"""Tiny tasks with known answers. Importing this module registers them with Gymnasium."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

LEFT, RIGHT, ENDLESS = 0, 1, 2
TIME_LIMIT = 3


class Cues(gymnasium.Env):
    """Each episode starts in one of three states.

    In LEFT and RIGHT, the action that suits the state pays 1, and the episode ends in a true terminal.
    ENDLESS pays 1 at every step, whatever the action, until the time limit: its value is 1 / (1 - gamma).
    Every step leads to ENDLESS, so bootstrapping from a terminal shows too.
    """

    observation_space = Discrete(3)
    action_space = Discrete(3, start=-1)

    @staticmethod
    def reward(cue, action):
        return float(action == (-1, 1)[cue])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state = int(self.np_random.integers(3))
        return self._state, {}

    def step(self, action):
        assert self.action_space.contains(action), f"{action!r} is not in {self.action_space}"
        if self._state == ENDLESS:
            return ENDLESS, 1.0, False, False, {}
        return ENDLESS, self.reward(self._state, action), True, False, {}


class ContinuousCues(Cues):
    """The bounds are uneven. The best actions are a quarter of the range from the midpoint, which pays 0."""

    action_space = Box(np.float32([2, -1]), np.float32([5, 0]))
    half_range = np.array([1.5, 0.5])

    @classmethod
    def reward(cls, cue, action):
        best = ((2.75, -0.25), (4.25, -0.75))[cue]
        return float(1 - 2 * np.sum(np.square((action - best) / cls.half_range)))


class Counter(gymnasium.Env):
    """Observes (a number drawn for the episode, steps taken), and pays 3. Action 1 ends the episode."""

    observation_space = Box(0, np.inf, (2,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state = np.float32([self.np_random.integers(2**24), 0])
        return self._state, {}

    def step(self, action):
        self._state[1] += 1  # in place, as some real environments do
        return self._state, 3.0, action == 1, False, {}


CUES = {"discrete": "Cues-v0", "continuous": "ContinuousCues-v0"}
COUNTER = "Counter-v0"

for _task in (Cues, ContinuousCues, Counter):
    gymnasium.register(f"{_task.__name__}-v0", f"{__name__}:{_task.__name__}", max_episode_steps=TIME_LIMIT)
