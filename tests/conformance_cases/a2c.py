from conformance_cases import Case

SETTINGS = {"steps": 6000, "envs": 8, "n_steps": 4, "hidden": (16,), "learning_rate": 0.03}


def value(agent, observations):
    return agent.network(observations).value


CASES = [
    Case("a2c", "discrete", SETTINGS, value),
    Case("a2c", "continuous", SETTINGS, value),
]
