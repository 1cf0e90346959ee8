from conformance_cases import Case

SETTINGS = {
    "steps": 6000,
    "workers": 1,
    "envs": 8,
    "n_steps": 4,
    "hidden": (16,),
    "activation": "tanh",
    "recurrent": False,
    "learning_rate": 0.03,
}


def value(agent, observations):
    return agent.working(observations).value


CASES = [Case("a3c", "discrete", SETTINGS, value), Case("a3c", "continuous", SETTINGS, value)]
