import numpy as np

from conformance_cases import Case

DISCRETE = {"steps": 1500, "envs": 2, "actor_step": 0.1}
CONTINUOUS = {"steps": 5000, "envs": 2, "initial_std": 0.3}
DPG = {"steps": 5000, "envs": 2, "noise_std": 0.4, "actor_step": 0.002}
TRACES = {"critic_lambda": 0.5, "actor_lambda": 0.5, "discount_actor": True}


def value(agent, observations):
    return np.array([agent.critic_features.encode(state) for state in observations]) @ agent.v


def best_action_value(agent, observations):
    return agent.v.reshape(agent.spaces.action_size, -1).max(axis=0)[observations]


CASES = [
    Case("linear-ac", "discrete", DISCRETE | TRACES, value),
    Case("linear-ac", "discrete", DISCRETE | {"critic": "q", "steps": 3000}, best_action_value, "q"),
    Case("linear-ac", "continuous", CONTINUOUS | {"actor_step": 0.05}, value),
    Case("linear-ac", "continuous", CONTINUOUS | {"actor_step": 0.05, "off_policy": True}, value, "off-pac"),
    Case("compatible-ac", "discrete", DISCRETE, value),
    Case("compatible-ac", "continuous", CONTINUOUS | {"batch_size": 64, "actor_step": 0.1}, value),
    Case("linear-natural-ac", "discrete", DISCRETE | {"variant": "both"}, value),
    Case("linear-natural-ac", "continuous", CONTINUOUS | {"learn_std": False, "critic_step": 0.02}, value),
    *(
        Case("dpg", "continuous", DPG | {"variant": variant}, value, variant)
        for variant in ("on-policy", "opdac", "copdac-q", "copdac-gq")
    ),
    Case(
        "off-policy-td", "discrete", {"steps": 2000, "envs": 2, "error": "pbe"}, None, task="acbench/Baird-v0"
    ),
]
