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


# The Gaussian and optimiser of `tuned`. At a rate this high, the paper's stall on half of the seeds.
GAUSSIAN = {
    "gaussian_std": "parameter",
    "initial_std": 0.6,
    "optimizer": "adam",
    "epsilon": 1e-5,
    "max_grad_norm": 2,
}

CASES = [Case("a3c", "discrete", SETTINGS, value), Case("a3c", "continuous", SETTINGS | GAUSSIAN, value)]
