"""REINFORCE (Williams 1992): the Monte Carlo policy gradient, from whole episodes."""

import math
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import optree

from acbench.models.actor_critic import ActorCritic, ActorCriticSettings, pixel_network
from acbench.models.agent import Metrics, Presets
from acbench.models.backend import Model, Tensor, compiled, descend, gradients, ops
from acbench.models.deep_agent import DeepAgent, DeepSettings
from acbench.models.episodes import EpisodeCollector, Trajectory, chunks
from acbench.models.optimisers import OptimiserSettings, make_optimizer
from acbench.models.policy_gradient import Signal, Weights, split_weights, surrogate
from acbench.models.registry import register
from acbench.models.settings import Fraction, NonNegative, Positive, PositiveCount
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces, Transition

CHUNK = 512  # steps in each compiled call


class ReinforceSettings(OptimiserSettings, ActorCriticSettings, DeepSettings):
    episodes: PositiveCount = 1
    """Whole episodes from each environment in each update."""
    horizon: PositiveCount = 10_000
    """An episode longer than this is learned from as several, each cut as by a time limit."""
    returns: Literal["to_go", "total"] = "to_go"
    """What multiplies each step's grad log pi: the rewards from that step on, or all of the episode's."""
    baseline: Literal["none", "constant", "value"] = "value"
    """Subtracted from the return: nothing, a running mean over earlier batches, or a learned V(s)."""
    baseline_rate: Fraction = 0.1
    """How far the constant baseline moves towards each batch's mean."""
    critic_learning_rate: Positive = 1e-2
    """The step size for V at the start."""
    bootstrap_time_limits: bool = True
    """With a learned V, it stands in for the rewards beyond a time limit."""
    discount_weighting: bool = False
    """Weight step t by gamma^t, without which the reward-to-go is biased for the discounted return."""
    entropy_weight: NonNegative = 0.0
    """The weight of the entropy bonus."""


class Steps(NamedTuple):
    """The steps of several episodes, end to end."""

    observations: Tensor
    actions: Tensor
    to_go: Tensor
    returns: Tensor
    """`to_go`, or the episode's total."""
    discounts: Tensor
    """gamma^t, or 1."""
    shares: Tensor
    """1 / episodes, and 0 in padding. Dividing by an episode's own length would bias the gradient."""


def monte_carlo(
    rewards: np.ndarray, settings: ReinforceSettings, beyond: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`to_go`, `returns` and `discounts`, with time on the first axis. G[t] = r[t] + gamma G[t + 1]."""
    backwards = accumulate(rewards[::-1], lambda later, now: now + settings.gamma * later, initial=beyond)
    to_go = np.array(list(backwards)[:0:-1], np.float32)
    returns = np.broadcast_to(to_go[0], to_go.shape) if settings.returns == "total" else to_go
    discount = settings.gamma if settings.discount_weighting else 1.0
    return to_go, returns, (discount ** np.arange(len(rewards))).astype(np.float32)


def reinforce_signal(returns: Tensor, baselines: Tensor, discounts: Tensor) -> Signal:
    """c[t] (G - b)."""
    return Signal(returns - baselines).scaled(discounts)


@register
class Reinforce(DeepAgent[ReinforceSettings]):
    """REINFORCE, the Monte Carlo policy gradient (Williams 1992)."""

    name = "reinforce"
    Settings = ReinforceSettings
    transient = (*DeepAgent.transient, "actor", "critic", "_actions")

    @classmethod
    def presets(cls, spaces: Spaces) -> Presets:
        paper = _OURS | (_CONTINUOUS if spaces.continuous else {}) | (_PIXELS if spaces.pixels else {})
        return {
            "paper": paper,
            "total-return": paper | {"returns": "total", "baseline": "none"},
            "reward-to-go": paper | {"baseline": "none"},
            "constant-baseline": paper | {"baseline": "constant"},
        }

    @classmethod
    def check(cls, spaces: Spaces, settings: ReinforceSettings) -> None:
        settings.check_network(spaces)
        if settings.recurrent:
            raise InputError("reinforce has no recurrent form. Use a2c or actor-critic with recurrent=true.")
        if settings.returns == "total" and settings.discount_weighting:
            raise InputError("returns=total is already discounted from the start; drop discount_weighting.")

    @classmethod
    def memory(cls, spaces: Spaces, settings: ReinforceSettings) -> int:
        steps = min(settings.envs * settings.episodes * settings.horizon, settings.steps)
        return 2 * steps * math.prod(spaces.observation_shape) * spaces.observation_dtype.itemsize

    def __init__(self, spaces: Spaces, settings: ReinforceSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        self.network = ActorCritic(spaces, settings, rng)
        self.actor, self.critic = split_weights(self.network)
        self.optimizers = [make_optimizer(part, settings) for part in (self.actor, self.critic)]
        self.collector = EpisodeCollector(settings.envs, settings.episodes, settings.horizon)
        self.constant = 0.0
        self.updates = self.absorbed = 0
        self.forward = compiled(lambda inputs: self.network(inputs).policy, convolutional=spaces.pixels)
        self.value = compiled(lambda inputs: self.network(inputs).value, convolutional=spaces.pixels)
        self.gradient = compiled(self._gradient, convolutional=spaces.pixels)
        self.apply = compiled(self._apply)
        self.absorb = compiled(self.network.absorb)

    def act(self, observations: np.ndarray) -> np.ndarray:
        self._actions = self.forward(observations).sample(self.rng)
        return self.spaces.to_env(self._actions)

    def observe(self, transition: Transition) -> Metrics | None:
        episodes = self.collector.add(transition, self._actions)
        return self.learn(episodes) if episodes else None

    def learn(self, episodes: list[Trajectory]) -> Metrics:
        each = [self._steps(episode, len(episodes)) for episode in episodes]
        steps = Steps(*map(np.concatenate, zip(*each, strict=True)))
        parts = [self.gradient(chunk, np.float32(self.constant)) for chunk in chunks(steps, CHUNK)]
        summed: Any = optree.tree_map(lambda *terms: np.sum(terms, axis=0), *parts)
        grads, sums = summed
        norm = self.apply(grads, self.settings.learning_rate_at(self.progress))
        self._update_statistics(steps)  # last, because a baseline must not depend on its own batch
        return {name: total / steps.shares.sum() for name, total in sums.items()} | {"grad_norm": norm}

    def _steps(self, episode: Trajectory, episodes: int) -> Steps:
        settings, cut, beyond = self.settings, episode.cut_observation, 0.0
        if cut is not None and settings.baseline == "value" and settings.bootstrap_time_limits:
            beyond = np.asarray(self.value(cut[None])).item()
        shares = np.full(len(episode.rewards), 1 / episodes, np.float32)
        return Steps(
            episode.observations, episode.actions, *monte_carlo(episode.rewards, settings, beyond), shares
        )

    def _gradient(self, steps: Steps, constant: Tensor) -> tuple[list[Tensor], Metrics]:
        learned = self.settings.baseline == "value"

        def loss() -> tuple[Tensor, Metrics]:
            output = self.network(steps.observations)
            signal = reinforce_signal(steps.returns, output.value if learned else constant, steps.discounts)
            gain = ops.sum(steps.shares * surrogate(output.policy, steps.actions, signal))
            entropy = ops.sum(steps.shares * output.policy.entropy())
            policy_loss = -gain - self.settings.entropy_weight * entropy
            if not learned:
                return policy_loss, {"entropy": entropy}
            value_loss = ops.sum(steps.shares * ops.square(steps.to_go - output.value))
            return policy_loss + 0.5 * value_loss, {"entropy": entropy, "value_loss": value_loss}

        return gradients(loss, self.actor.trainable_variables + self.critic.trainable_variables)

    def _apply(self, grads: list[Tensor], learning_rate: Tensor) -> Tensor:
        settings, split = self.settings, len(self.actor.trainable_variables)

        def step(index: int, part: Weights, grads: list[Tensor], rate: Tensor) -> Tensor:
            self.optimizers[index].learning_rate = rate
            return descend(self.optimizers[index], grads, part.trainable_variables, settings.max_grad_norm)

        step(
            1,
            self.critic,
            grads[split:],
            learning_rate * (settings.critic_learning_rate / settings.learning_rate),
        )
        return step(0, self.actor, grads[:split], learning_rate)

    def _update_statistics(self, steps: Steps) -> None:
        self.updates += 1
        if self.settings.baseline == "constant":
            rate = max(self.settings.baseline_rate, 1 / self.updates)  # a plain mean until there are enough
            self.constant += rate * (
                float(np.average(steps.returns, weights=steps.discounts)) - self.constant
            )
        if self.absorbed < self.settings.normalise_steps:
            self.absorbed += len(steps.shares)
            sample = self.rng.choice(steps.observations, CHUNK)
            self.absorb(sample, np.float32(len(steps.shares) / self.absorbed))

    @property
    def settled(self) -> bool:
        return self.collector.empty

    def export(self) -> Model:
        return self.network.export()


# Williams gives no settings for networks like these; all are ours.
_OURS: dict[str, Any] = {
    "steps": 150_000,
    "eval_every": 10_000,
    "optimizer": "adam",
    "learning_rate": 2e-3,
    "schedule": "linear",
    "max_grad_norm": 0.0,
}
_CONTINUOUS: dict[str, Any] = {
    "steps": 1_000_000,
    "eval_every": 50_000,
    "learning_rate": 1e-3,
    "initial_std": 0.6,
}
_PIXELS: dict[str, Any] = pixel_network("small") | {
    "steps": 10_000_000,
    "eval_every": 1_000_000,
    "eval_greedy": False,
    "learning_rate": 2e-4,
    "critic_learning_rate": 2e-4,
}
