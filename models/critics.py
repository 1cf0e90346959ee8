"""Critics with optimisers of their own, fitted to on-policy rollouts."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from acbench.models import returns
from acbench.models.actor_critic import ActorCritic
from acbench.models.agent import Metrics
from acbench.models.backend import Model, Tensor, minimise, ops
from acbench.models.deterministic import DeterministicSettings, make_critic
from acbench.models.optimisers import OptimiserSettings, make_optimizer
from acbench.models.rollout import Rollout, evaluate, merge_time
from acbench.models.settings import Fraction, Positive, PositiveCount
from acbench.models.state import Stateful
from acbench.wrappers.spaces import Spaces


class CriticSettings(OptimiserSettings):
    gae_lambda: Fraction = 1.0
    """Of the advantages: 1 gives n-step returns, and 0 the one-step TD error."""
    critic_loss: returns.CriticLoss = "squared"
    """`huber` is linear for errors beyond 1."""
    critic_target: Literal["advantage", "monte_carlo", "one_step"] = "advantage"
    """The advantage plus the value; the rewards to the end of the episode or rollout; or r + gamma V(s')."""
    critic_steps: PositiveCount = 1
    """The critic's steps on each rollout. Targets are computed afresh for each."""
    critic_learning_rate: Positive = 3e-3
    """The critic's step size, which stays constant."""

    @property
    def critic_lambda(self) -> float:
        return {"advantage": self.gae_lambda, "monte_carlo": 1.0, "one_step": 0.0}[self.critic_target]


class Batch(NamedTuple):
    """A rollout, and more arrays of (time, environments)."""

    rollout: Rollout
    discounts: Tensor
    """gamma^t, with t counted from the episode's start, or 1."""
    next_observations: Tensor | None = None
    next_actions: Tensor | None = None
    """Only a Q critic needs these two."""


class Critic(Stateful, ABC):
    def __init__(self, model: Model, settings: CriticSettings) -> None:
        self.model, self.settings = model, settings
        own_rate = settings.model_copy(update={"learning_rate": settings.critic_learning_rate})
        self.optimizer = make_optimizer(model, own_rate)

    @abstractmethod
    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The estimates at each step, and at the one that follows it."""

    @abstractmethod
    def judge(self, batch: Batch) -> Tensor:
        """What multiplies each step's grad log pi."""

    def errors(self, batch: Batch, lam: float) -> tuple[Tensor, Tensor]:
        """The lambda-returns less the estimates, with no gradient, and the estimates."""
        values, next_values = self.predict(batch)
        _, rewards, terminal, last, *_ = batch.rollout
        return returns.advantages(
            rewards, values, next_values, terminal, last, self.settings.gamma, lam
        ), values

    def step(self, batch: Batch) -> Metrics:
        """One step down mean[(target - estimate)^2 / 2]."""

        def loss() -> tuple[Tensor, Metrics]:
            errors, values = self.errors(batch, self.settings.critic_lambda)
            targets = errors + ops.stop_gradient(values)
            value_loss = ops.mean(returns.critic_loss(targets - values, self.settings.critic_loss))
            explained = returns.explained_variance(errors, targets)
            return 0.5 * value_loss, {"value_loss": value_loss, "explained_variance": explained}

        return minimise(loss, self.model, self.optimizer, self.settings.max_grad_norm)[0]


class StateCritic(Critic):
    """V(s), the value half of the network. It judges an action by its advantage."""

    transient = ("model", "_network")  # the agent saves the network

    def __init__(self, network: ActorCritic, weights: Model, settings: CriticSettings) -> None:
        super().__init__(weights, settings)
        self._network = network

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        evaluated = evaluate(self._network, batch.rollout)
        return evaluated.values, evaluated.next_values

    def judge(self, batch: Batch) -> Tensor:
        return self.errors(batch, self.settings.gae_lambda)[0]


class ActionCritic(Critic):
    """Q(s, a), learned by Sarsa. It judges an action by Q itself."""

    def __init__(
        self, spaces: Spaces, hidden: tuple[int, ...], settings: CriticSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(make_action_value(spaces, hidden, rng), settings)
        self._spaces = spaces

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        now = self._q(batch.rollout.observations, batch.rollout.actions)
        return now, self._q(batch.next_observations, batch.next_actions)

    def judge(self, batch: Batch) -> Tensor:
        return self._q(batch.rollout.observations, batch.rollout.actions)

    def _q(self, observations: Tensor, actions: Tensor) -> Tensor:
        vectors = actions if self._spaces.continuous else ops.one_hot(actions, self._spaces.action_size)
        return ops.reshape(self.model([merge_time(observations), merge_time(vectors)]), actions.shape[:2])


def make_action_value(spaces: Spaces, hidden: tuple[int, ...], rng: np.random.Generator) -> Model:
    """DDPG's critic without batch norm, and with the action joining at the first dense layer."""
    return make_critic(spaces, DeterministicSettings(hidden=hidden, batch_norm=False, action_layer=1), rng)
