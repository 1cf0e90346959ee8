from conformance_cases import Case
from conformance_cases.a2c import value

SETTINGS = {"steps": 10_000, "envs": 4, "episodes": 5, "hidden": (16,), "learning_rate": 0.03}
SETTINGS |= {"critic_learning_rate": 0.05}

CASES = [
    Case("reinforce", "discrete", SETTINGS, value),
    Case("reinforce", "continuous", SETTINGS | {"normalise_steps": 500}, value),
]
