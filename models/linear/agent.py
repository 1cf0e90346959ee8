"""What the linear control methods share: features, a policy, a state value, and step-by-step learning."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import Field

from acbench.models.agent import Agent, Metrics, Policy
from acbench.models.linear.features import FeatureKind, Features, make_features
from acbench.models.linear.policies import Gaussian, Softmax
from acbench.models.settings import Count, NonNegative, Positive, PositiveCount, Settings
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces, Transition

MOST_TILED_DIMENSIONS = 3  # in a preset: each one multiplies the features by `tiles`


class LinearSettings(Settings):
    """Step sizes are for plain gradient steps, and are divided by the number of active features."""

    steps: PositiveCount = 100_000
    """The budget, in agent steps over all environments."""
    eval_every: Count = 10_000
    """Steps between evaluations; 0 leaves only the final one."""
    features: FeatureKind = "raw"
    """Of the policy: one-hot, the task's own, tile coding, the observation, or its products in pairs."""
    critic_features: FeatureKind = "raw"
    """Of the state value; the same as `features` if only that is given."""
    tilings: PositiveCount = 10
    """Displaced grids in tile coding."""
    tiles: PositiveCount = Field(10, ge=2)
    """Tiles along each dimension of each grid."""
    actor_step: NonNegative = 0.01
    """The policy's step size; 0 freezes it."""
    critic_step: Positive = 0.1
    """The critic's step size."""
    limit_steps: bool = False
    """Divide step sizes by the features' squared length instead, in states where that is larger."""
    anneal_steps: Count = 0
    """With u = 1 + step / this, divide the critic's step by u^(2/3) and the actor's by u; 0 is off."""

    @classmethod
    def implied(cls, typed: dict[str, Any]) -> dict[str, Any]:
        return {"critic_features": typed["features"]} if "features" in typed else {}

    def make_features(self, spaces: Spaces) -> tuple[Features, Features]:
        """The policy's and the critic's."""
        kinds = {
            kind: make_features(kind, spaces.observations, self.tilings, self.tiles)
            for kind in dict.fromkeys((self.features, self.critic_features))
        }
        return kinds[self.features], kinds[self.critic_features]


def feature_preset(spaces: Spaces, std_setting: str = "initial_std") -> dict[str, Any]:
    """Our choice of features for this kind of observation, and of the settings that suit them."""
    space = spaces.observations
    if isinstance(space, Discrete):
        return {"features": "one-hot", "critic_features": "one-hot"}
    if space.is_bounded() and math.prod(space.shape) <= MOST_TILED_DIMENSIONS:
        return {"features": "tiles", "critic_features": "tiles"}
    # Unlike tiles these have no bound, and each weight acts in every state, so they need gentler steps.
    gentle = {"actor_step": 1e-4, std_setting: 0.5} if spaces.continuous else {"actor_step": 1e-3}
    return {"features": "raw", "critic_features": "quadratic", "limit_steps": True, **gentle}


class Step(NamedTuple):
    """One transition of one environment. `phi` is the policy's features and `x` the critic's."""

    row: int
    phi: np.ndarray
    x: np.ndarray
    action: np.ndarray
    """Before clipping, and in half-ranges if it is continuous and bounded."""
    reward: float
    next_phi: np.ndarray
    next_x: np.ndarray
    discount: float
    """gamma, or 0 at a terminal."""
    last: bool


class LinearAgent[SettingsT: LinearSettings](Agent[SettingsT]):
    """Several environments share the weights, and their steps are learned from in turn."""

    transient = ("features", "critic_features", "_actions")
    deterministic: ClassVar[bool] = False
    actor: Softmax | Gaussian

    def __init__(self, spaces: Spaces, settings: SettingsT, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.features, self.critic_features = settings.make_features(spaces)
        self.v = np.zeros(self.critic_features.size)
        self._promised: list[np.ndarray | None] = [None] * settings.envs

    @classmethod
    def check(cls, spaces: Spaces, settings: SettingsT) -> None:
        if spaces.pixels:
            raise InputError(f"{cls.name} is linear, and does not learn from images.")
        settings.make_features(spaces)

    @abstractmethod
    def explore(self, phi: np.ndarray) -> np.ndarray:
        """An action of the behaviour policy."""

    @abstractmethod
    def update(self, step: Step) -> float:
        """Learns from one transition, and returns its TD error."""

    # A run that diverges is reported through its actions and metrics, so NumPy need not warn as well.
    @np.errstate(all="ignore")
    def act(self, observations: np.ndarray) -> np.ndarray:
        self._actions = [
            self.explore(self.features.encode(observations[row])) if promised is None else promised
            for row, promised in enumerate(self._promised)
        ]
        return self.spaces.to_env(np.array(self._actions))

    def observe(self, transition: Transition) -> Metrics:
        return self.learn(transition, self._actions)

    @np.errstate(all="ignore")
    def learn(self, transition: Transition, actions: list[np.ndarray]) -> Metrics:
        phi, x = self.features.encode, self.critic_features.encode
        for row, action in enumerate(actions):
            here, there = transition.observation[row], transition.next_observation[row]
            reward, last = float(transition.reward[row]), bool(transition.last[row])
            discount = 0.0 if transition.terminal[row] else self.settings.gamma
            delta = self.update(
                Step(row, phi(here), x(here), action, reward, phi(there), x(there), discount, last)
            )
        return {"td_error": delta, "policy_norm": math.sqrt(np.vdot(self.actor.theta, self.actor.theta))}

    def next_action(self, step: Step) -> np.ndarray:
        """Sarsa's a': the action that this environment will take next, if its episode goes on."""
        action = self.explore(step.next_phi)
        self._promised[step.row] = None if step.last else action
        return action

    def step_sizes(self, step: Step) -> tuple[float, float, float]:
        """For theta; for critic weights w on the policy's features; and for v."""
        settings = self.settings
        age = 1 + self.step / settings.anneal_steps if settings.anneal_steps else 1
        actor, critic = settings.actor_step / age, settings.critic_step / age ** (2 / 3)
        of_phi, of_x = self.features.active, self.critic_features.active
        if settings.limit_steps:
            of_phi, of_x = max(of_phi, step.phi.dot(step.phi)), max(of_x, step.x.dot(step.x))
        return actor / of_phi, critic / of_phi, critic / of_x

    def policy(self) -> Policy:
        greedy = self.deterministic or self.settings.eval_greedy

        def choose(observations: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            states = map(self.features.encode, observations)
            actions = [self.actor.mode(phi) if greedy else self.actor.sample(phi, rng) for phi in states]
            return self.spaces.to_env(np.array(actions))

        return choose
