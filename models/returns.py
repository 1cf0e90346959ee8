"""Returns, advantages and critic losses. Arrays are (time, environments)."""

from typing import Literal

from acbench.models.backend import Tensor, ops

CriticLoss = Literal["squared", "huber"]

_LONGEST_UNROLL = 32


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminal: Tensor,
    last: Tensor,
    gamma: float,
    lam: float,
) -> Tensor:
    """Generalised advantage estimation (Schulman 2016). The critic's target is this plus `values`.

        delta[t] = r[t] + gamma (1 - terminal[t]) V(s'[t]) - V(s[t])
        A[t]     = delta[t] + gamma lam (1 - last[t]) A[t + 1]

    lam = 0 gives the one-step TD error; lam = 1 gives the n-step return to the end of the rollout, less V.
    """
    shapes = {tuple(array.shape) for array in (rewards, values, next_values, terminal, last)}
    if len(shapes) != 1:
        raise ValueError(f"These arrays must have one shape, and would broadcast: {sorted(shapes)}")
    deltas = rewards + gamma * ops.where(terminal, 0.0, next_values) - values
    return ops.stop_gradient(discounted_sums(deltas, ops.where(last, 0.0, gamma * lam)))


def discounted_sums(terms: Tensor, discounts: Tensor) -> Tensor:
    """y[t] = terms[t] + discounts[t] y[t + 1], with y = 0 past the end."""

    def step(later: Tensor, now: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        total = now[0] + now[1] * later
        return total, total

    after_the_end = ops.zeros_like(terms[0])
    if terms.shape[0] > _LONGEST_UNROLL:
        return ops.scan(step, after_the_end, (terms, discounts), reverse=True)[1]
    sums = [after_the_end]  # unrolled, the few steps fuse into one kernel
    for now in zip(ops.unstack(terms)[::-1], ops.unstack(discounts)[::-1], strict=True):
        sums.append(step(sums[-1], now)[0])
    return ops.stack(sums[:0:-1])


def critic_loss(errors: Tensor, kind: CriticLoss) -> Tensor:
    """e^2, or twice the Huber loss, which equals it for |e| <= 1 and is linear beyond."""
    if kind == "squared":
        return ops.square(errors)
    size = ops.abs(errors)
    return ops.where(size <= 1, ops.square(errors), 2 * size - 1)


def standardise(values: Tensor) -> Tensor:
    return (values - ops.mean(values)) / (ops.std(values) + 1e-8)


def explained_variance(errors: Tensor, targets: Tensor) -> Tensor:
    return 1 - ops.var(errors) / (ops.var(targets) + 1e-8)
