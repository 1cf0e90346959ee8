"""Off-policy prediction with a linear value V = w . x, where rho is the target policy over the behaviour.

    td      w += alpha delta e,    e = rho (gamma lam e + x)
    etd     w += alpha delta e,    e = rho (gamma lam e + (lam + (1 - lam) F) x),  F = gamma rho_before F + 1
    gtd2    w += alpha rho (x - gamma x') (h . x)
    tdc     w += alpha rho (delta x - gamma x' (h . x))

The last two (Sutton 2009) also have h += beta (rho delta - h . x) x. Emphatic TD is from Sutton 2016.
"""

import math
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from acbench.models.agent import Agent, Metrics, Policy
from acbench.models.registry import register
from acbench.models.settings import Count, Fraction, Positive, PositiveCount, Settings
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Spaces, Transition
from acbench.wrappers.tasks.finite import KnownStates


class PredictionSettings(Settings):
    """The step sizes are those of Sutton and Barto 2018, chapter 11, on Baird's counterexample."""

    steps: PositiveCount = 1_000
    """The budget, in agent steps over all environments."""
    eval_every: Count = 10
    """Steps between measurements of the error; 0 leaves only the final one."""
    variant: Literal["td", "gtd2", "tdc", "etd"] = "tdc"
    """Semi-gradient TD, one of the two gradient methods, or Emphatic TD."""
    step_size: Positive = 0.005
    """alpha, for the value's weights."""
    correction_step: Positive = 0.05
    """beta, for the second weights of GTD2 and TDC."""
    trace_lambda: Fraction = 0.0
    """The decay of the trace, for td and etd."""
    expected: bool = False
    """Take the exact expectation of each update, from the task's model, in place of the sampled one."""
    error: Literal["value", "pbe"] = "value"
    """The curve: the root mean square of the error in V, or of the projected Bellman error."""

    @model_validator(mode="after")
    def _traces_fit_the_variant(self) -> Self:
        if self.trace_lambda and self.variant not in ("td", "etd"):
            raise ValueError("trace_lambda needs variant td or etd")
        return self


class Steps(NamedTuple):
    """Transitions, one a row, whose updates are summed with these weights."""

    weight: np.ndarray
    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_state: np.ndarray
    terminal: np.ndarray


@register
class OffPolicyTD(Agent[PredictionSettings]):
    """Linear off-policy prediction: TD, GTD2, TDC and Emphatic TD. Its score is an error."""

    name = "off-policy-td"
    Settings = PredictionSettings
    action_kinds = ("discrete",)
    measure = "error"
    transient = ("_mdp", "_problem", "_actions", "_all_steps")

    @classmethod
    def check(cls, spaces: Spaces, settings: PredictionSettings) -> None:
        states = spaces.observations
        if not (isinstance(states, KnownStates) and states.prediction):
            raise InputError(
                f"{cls.name} needs a task with a target policy and a known model, to measure its error: "
                "acbench/Baird-v0, acbench/SmallMDP-v0 or acbench/SmallMDPContinuing-v0."
            )
        if settings.gamma == 1 and not states.mdp.stop.any():
            raise InputError("This task never ends, so its values need gamma below 1.")

    def __init__(self, spaces: Spaces, settings: PredictionSettings, rng: np.random.Generator) -> None:
        super().__init__(spaces, settings, rng)
        assert isinstance(spaces.observations, KnownStates) and spaces.observations.prediction
        self._mdp, self._problem = spaces.observations.mdp, spaces.observations.prediction
        self.w = self._problem.initial_weights.astype(float)
        self.h = np.zeros_like(self.w)
        self._shares = self._mdp.stationary(self._problem.behaviour)
        self._all_steps = self._every_step()
        # What each environment's past carries into its next step: gamma rho F, and gamma lam e.
        self._follow_on, self._trace = np.zeros(settings.envs), np.zeros((settings.envs, len(self.w)))
        self._mean_traces = self._expected_traces()

    def act(self, observations: np.ndarray) -> np.ndarray:
        self._actions = _sample(self._problem.behaviour[observations], self.rng)
        return self._actions

    def observe(self, transition: Transition) -> Metrics:
        return self.learn(transition, self._actions)

    @np.errstate(all="ignore")  # divergence is reported through the metric
    def learn(self, transition: Transition, actions: np.ndarray) -> Metrics:
        if self.settings.expected:
            self._update(self._all_steps, self._mean_traces[self._all_steps.state])
        else:
            states, rewards, next_states, terminal, last = transition
            steps = Steps(np.ones(len(actions)), states, actions, rewards, next_states, terminal)
            self._update(steps, self._advance_traces(steps, last))
        return {"largest_weight": abs(self.w).max()}

    def _update(self, steps: Steps, traces: np.ndarray) -> None:
        """`traces` are e before this step's rho."""
        settings, rho = self.settings, self._importance(steps)
        x = self._mdp.features[steps.state]
        onward = settings.gamma * ~steps.terminal[:, None] * self._mdp.features[steps.next_state]
        delta, estimate = steps.reward + (onward - x) @ self.w, x @ self.h
        if settings.variant == "gtd2":
            direction = estimate[:, None] * (x - onward)
        elif settings.variant == "tdc":
            direction = delta[:, None] * x - estimate[:, None] * onward
        else:
            direction = delta[:, None] * traces
        self.w += settings.step_size * (steps.weight * rho) @ direction
        if settings.variant in ("gtd2", "tdc"):
            self.h += settings.correction_step * (steps.weight * (rho * delta - estimate)) @ x

    def _importance(self, steps: Steps) -> np.ndarray:
        taken = steps.state, steps.action
        return self._problem.target[taken] / self._problem.behaviour[taken]

    def _emphasis(self, follow_on: np.ndarray) -> np.ndarray:
        lam = self.settings.trace_lambda if self.settings.variant == "etd" else 1
        return (lam + (1 - lam) * follow_on)[:, None]

    def _advance_traces(self, steps: Steps, last: np.ndarray) -> np.ndarray:
        follow_on = self._follow_on + 1
        traces = self._trace + self._emphasis(follow_on) * self._mdp.features[steps.state]
        carried = self.settings.gamma * self._importance(steps) * ~last
        self._follow_on = carried * follow_on
        self._trace = self.settings.trace_lambda * carried[:, None] * traces
        return traces

    def _every_step(self) -> Steps:
        """Each step that the behaviour policy can take, weighted by how often it does."""
        state, action, reward, next_state, terminal, chance = map(
            np.array, zip(*self._mdp.outcomes(), strict=True)
        )
        weight = self._shares[state] * self._problem.behaviour[state, action] * chance
        return Steps(weight, state, action, reward, next_state, terminal)

    def _expected_traces(self) -> np.ndarray:
        """The long-run mean of `_advance_traces` in each state."""
        shares, identity = self._shares, np.eye(len(self._shares))
        arrivals = self.settings.gamma * self._mdp.chain(self._problem.target).T
        follow_on = np.linalg.solve(identity - arrivals, shares) / shares
        added = shares[:, None] * self._emphasis(follow_on) * self._mdp.features
        return np.linalg.solve(identity - self.settings.trace_lambda * arrivals, added) / shares[:, None]

    def error(self) -> float:
        """States are weighted by the behaviour policy's visits."""
        mdp, target, gamma = self._mdp, self._problem.target, self.settings.gamma
        errors = mdp.solve(target, gamma).values - mdp.features @ self.w
        root_shares = np.sqrt(self._shares)
        if self.settings.error == "value":
            return math.hypot(*root_shares * errors)
        bellman_errors = errors - gamma * mdp.chain(target) @ errors
        basis = root_shares[:, None] * mdp.features
        return math.hypot(*basis @ np.linalg.pinv(basis) @ (root_shares * bellman_errors))

    def policy(self) -> Policy:
        """The target policy, which is given and not learned."""
        return lambda observations, starts, rng: _sample(self._problem.target[observations], rng)


def _sample(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.multinomial(1, probabilities).argmax(axis=1)
