"""The bias and variance of each gradient estimator, through the code that the agents train with.

This loads Keras. Run as a program, it writes its table to the file that it is given.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acbench.benchmarks.files import replacing
from acbench.benchmarks.studies.estimator_tasks import GAMMA, HORIZON, Sampled, sample_lqr, sample_mdp
from acbench.benchmarks.training import provenance
from acbench.models import returns
from acbench.models.algorithms.q_prop import q_prop_signal
from acbench.models.algorithms.reinforce import ReinforceSettings, monte_carlo, reinforce_signal
from acbench.models.backend import Tensor, compiled, gradients, keras, ops, start
from acbench.models.policy_gradient import Signal, surrogate

EPISODES = 100_000
CRITICS = {"exact": 1.0, "halved": 0.5}
"""What the exact V and Q are multiplied by. A critic that has grown half-way from 0 is about this wrong."""
ROLLOUTS = (20, 5, 2)
LAMBDAS = (0.97, 0.9, 0.8, 0.5, 0.0)
Q_PROP_LAMBDA = 0.97


class Estimator(NamedTuple):
    family: str
    estimator: str
    critic: str
    signal: Signal


def measure(episodes: int = EPISODES, seed: int = 0) -> pd.DataFrame:
    """A row for each task, estimator and critic: one episode's estimate, relative to the exact gradient."""
    rng, rows = np.random.default_rng(seed), []
    for sample in (sample_mdp, sample_lqr):
        task, earlier = sample(episodes, rng), sample(episodes // 10, rng)
        estimates = _per_episode_gradients(task)
        with_critics = (_with_critic(task, critic) for critic in CRITICS)
        for *names, signal in chain(_without_critic(task, earlier), *with_critics):
            labels = dict(zip(Estimator._fields, names, strict=False))
            rows.append({"task": task.name, **labels, **_compare(estimates(signal), task.gradient)})
    return pd.DataFrame(rows)


def _without_critic(task: Sampled, earlier: Sampled) -> Iterator[Estimator]:
    for name, settings in (("total return", _settings(returns="total")), ("reward-to-go", _settings(True))):
        _, past, discounts = monte_carlo(earlier.rewards, settings)
        constant = float(np.average(past, weights=discounts[:, None] * earlier.alive))
        yield Estimator("REINFORCE", name, "none", _reinforce(task, settings, 0.0))
        yield Estimator("REINFORCE", f"{name} - constant", "none", _reinforce(task, settings, constant))


def _with_critic(task: Sampled, critic: str) -> Iterator[Estimator]:
    scale = CRITICS[critic]
    values, discounts = scale * task.values, _discounts(task, _settings(True))

    def weighted(family: str, name: str, signal: Signal) -> Estimator:
        return Estimator(family, name, critic, signal.scaled(discounts))

    for name, weighting in (("reward-to-go - V", True), ("the same without gamma^t", False)):
        yield Estimator("REINFORCE", name, critic, _reinforce(task, _settings(weighting), _rows(values[:-1])))
    for length in ROLLOUTS:
        yield weighted("n-step", f"rollouts of {length}", Signal(_advantages(task, values, 1.0, length)))
    for lam in LAMBDAS:
        yield weighted("GAE", f"lambda = {lam:g}", Signal(_advantages(task, values, lam)))
    yield weighted("Critic alone", "Q(s, a)", Signal(scale * _rows(task.action_values)))
    least_squares = np.linalg.solve(task.fisher, scale * task.gradient).astype(np.float32)
    yield weighted("Critic alone", "compatible", Signal(_rows(task.scores) @ least_squares))
    if task.slopes is not None:
        advantages = _advantages(task, values, Q_PROP_LAMBDA)
        for rule in ("plain", "conservative", "aggressive"):
            signal = q_prop_signal(advantages, _rows(task.deviations), scale * _rows(task.slopes), rule)
            yield weighted("Q-Prop", rule, signal)


def _settings(discount_weighting: bool = False, **others: Any) -> ReinforceSettings:
    return ReinforceSettings(gamma=GAMMA, discount_weighting=discount_weighting, **others)


def _discounts(task: Sampled, settings: ReinforceSettings) -> np.ndarray:
    return _rows(monte_carlo(task.rewards[:, 0], settings)[2][:, None] * task.alive)


def _reinforce(task: Sampled, settings: ReinforceSettings, baselines: Tensor) -> Signal:
    return reinforce_signal(
        _rows(monte_carlo(task.rewards, settings)[1]), baselines, _discounts(task, settings)
    )


def _advantages(task: Sampled, values: np.ndarray, lam: float, length: int = HORIZON) -> np.ndarray:
    """As an agent has them, whose rollouts end every `length` steps."""
    last = task.terminal | (np.arange(1, HORIZON + 1) % length == 0)[:, None]
    advantages = returns.advantages(task.rewards, values[:-1], values[1:], task.terminal, last, GAMMA, lam)
    return _rows(np.asarray(advantages))


def _rows(array: Any) -> np.ndarray:
    return array.reshape(-1, *array.shape[2:])


def _per_episode_gradients(task: Sampled) -> Callable[[Signal], np.ndarray]:
    """Each episode has its own copy of theta, so one backward pass keeps their estimates apart."""
    theta = keras.Variable(np.tile(task.theta, (task.rewards.shape[1], 1)), dtype="float32")

    def estimates(inputs: Tensor, actions: Tensor, signal: Signal) -> Tensor:
        def gain() -> tuple[Tensor, None]:
            return ops.sum(surrogate(task.policy(inputs, theta), actions, signal)), None

        return gradients(gain, [theta])[0][0]

    run = compiled(estimates)
    return lambda signal: np.asarray(run(task.inputs, _rows(task.actions), signal), np.float64)


def _compare(estimates: np.ndarray, exact: np.ndarray) -> dict[str, float]:
    size, mean = np.linalg.norm(exact), estimates.mean(axis=0)
    variance = estimates.var(axis=0, ddof=1).sum() / size**2
    return {
        "bias": float(np.linalg.norm(mean - exact) / size),
        "standard_error": float(np.sqrt(variance / len(estimates))),
        "variance": float(variance),
        "episodes": len(estimates),
    }


if __name__ == "__main__":
    device = start(threads=1)
    table = measure().assign(backend=device.backend, hardware=provenance.hardware(device, device.threads))
    with replacing(Path(sys.argv[1])) as scratch:
        table.to_csv(scratch, index=False, float_format="%.5g")
