from conformance_cases import Case
from conformance_cases.a2c import value

SETTINGS = {"steps": 5000, "envs": 16, "n_steps": 8, "hidden": (16,), "normalise_steps": 0}
SETTINGS |= {"max_kl": 0.03, "critic_steps": 5, "critic_learning_rate": 0.02}

CASES = [Case("natural-ac", "discrete", SETTINGS, value), Case("natural-ac", "continuous", SETTINGS, value)]
