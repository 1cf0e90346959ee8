import numpy as np

from conformance_cases import Case

SETTINGS = {
    "steps": 2000,
    "envs": 2,
    "hidden": (16,),
    "batch_size": 32,
    "learning_starts": 100,
    "learning_rate": 0.02,
    "target_every": 40,
    "explore_steps": 1000,
}


def value(agent, observations):
    return np.max(agent.export()(observations)["q_values"], axis=-1)


CASES = [Case("dqn", "discrete", SETTINGS, value)]
