"""Driving the linear agents' own updates with chosen transitions, to find their exact expectations."""

from operator import attrgetter

import numpy as np
import optree

from acbench.benchmarks.training.plan import make_plan
from acbench.wrappers.spaces import Transition
from acbench.wrappers.tasks.mdp import THETA, softmax_policy

EPISODIC_ID, CONTINUING_ID = "acbench/SmallMDP-v0", "acbench/SmallMDPContinuing-v0"
POLICY = softmax_policy(THETA)


def make_agent(algorithm, env, preset=None, **settings):
    plan = make_plan(algorithm, env, preset=preset, settings=settings)
    return plan.agent_class(plan.spaces, plan.settings, np.random.default_rng(0))


def mdp_agent(algorithm, env=CONTINUING_ID, **settings):
    """At the reference policy, with a tabular critic. With steps of 1, a change is the update's direction."""
    usual = {"features": "task", "critic_features": "one-hot", "actor_step": 1, "critic_step": 1}
    agent = make_agent(algorithm, env, **usual | settings)
    agent.actor.theta[:] = THETA
    return agent


def learn(agent, state, action, reward, next_state, terminal=False, last=False):
    columns = state, reward, next_state, terminal, terminal or last
    return agent.learn(Transition(*(np.array([column]) for column in columns)), np.array([action]))


def read(agent, names):
    return np.concatenate([np.ravel(attrgetter(name)(agent)) for name in names.split()])


def write(agent, names, values):
    for name in names.split():
        array = attrgetter(name)(agent)
        array.flat, values = values[: array.size], values[array.size :]


def saved(agent):
    return optree.tree_map(
        lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, agent.snapshot()
    )


def frozen_change(agent, names, *step):
    """What one step does to these weights, which are then put back. Traces go on."""
    before = read(agent, names)
    learn(agent, *step)
    change = read(agent, names) - before
    write(agent, names, before)
    return change


def expected_change(agent, names, weighted_steps):
    """The weighted sum of what each step would do to these weights. The agent is left as it was."""
    before, total = saved(agent), 0
    for weight, step in weighted_steps:
        total = total + weight * frozen_change(agent, names, *step)
        agent.restore(before)
        before = saved(agent)
    return total


def mdp_steps(mdp, visits, policy=POLICY):
    return [(visits[o.state] * policy[o.state, o.action] * o.probability, o[:5]) for o in mdp.outcomes()]


def fixed_point(agent, names, change):
    """Sets these weights to where `change()`, which is affine in them, is 0."""
    size, changes = len(read(agent, names)), []
    for weights in (np.zeros(size), *np.eye(size)):
        write(agent, names, weights)
        changes.append(change())
    write(agent, names, np.linalg.lstsq((changes[1:] - changes[0]).T, -changes[0])[0])
    return read(agent, names)


def settle(agent, names, weighted_steps):
    return fixed_point(agent, names, lambda: expected_change(agent, names, weighted_steps))
