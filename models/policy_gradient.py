"""What every estimator of the policy gradient comes down to: a signal for each step, and a surrogate."""

from typing import NamedTuple

from acbench.models.actor_critic import ActorCritic
from acbench.models.backend import Tensor, Variable, ops
from acbench.models.distributions import Distribution, Gaussian


class Signal(NamedTuple):
    """One row for each step. The estimate is the sum of weight * grad log pi(a|s) + slope . grad mu(s)."""

    weights: Tensor
    slopes: Tensor | None = None
    """Only Q-Prop has these."""

    def scaled(self, factors: Tensor) -> "Signal":
        """Both terms by the same factors, one for each step; scaling one alone would bias the sum."""
        slopes = None if self.slopes is None else factors[:, None] * self.slopes
        return Signal(factors * self.weights, slopes)

    def standardised(self) -> "Signal":
        centred = self._replace(weights=self.weights - ops.mean(self.weights))
        return centred.scaled(ops.ones_like(self.weights) / (ops.std(self.weights) + 1e-8))


def surrogate(
    policy: Distribution, actions: Tensor, signal: Signal, old: Distribution | None = None
) -> Tensor:
    """One term for each step, whose gradient at the policy that acted is that step's estimate.

    `old` is the policy that acted, if the weights have since moved. The ratio pi / old then keeps the
    surrogate a first-order model of the return (Schulman 2015).
    """
    log_ratios = policy.log_prob(actions) - ops.stop_gradient((old or policy).log_prob(actions))
    terms = ops.exp(log_ratios) * ops.stop_gradient(signal.weights)
    if signal.slopes is None:
        return terms
    assert isinstance(policy, Gaussian)
    return terms + ops.sum(ops.stop_gradient(signal.slopes) * policy.mean, axis=-1)


class Weights(NamedTuple):
    """Part of a network. It stands in for a model wherever one is optimised."""

    trainable_variables: list[Variable]


def split_weights(network: ActorCritic) -> tuple[Weights, Weights]:
    """Those that the policy depends on, and the rest, which only the value does."""
    actor = network.export().trainable_variables
    taken = set(map(id, actor))
    critic = [variable for variable in network.model.trainable_variables if id(variable) not in taken]
    return Weights(actor), Weights(critic)
