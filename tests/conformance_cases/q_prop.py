from conformance_cases import Case
from conformance_cases.a2c import value
from conformance_cases.natural_ac import SETTINGS

Q = {"q_hidden": (32,), "q_learning_rate": 0.01, "q_updates_per_step": 0.25, "tau": 0.1}

CASES = [Case("q-prop", "continuous", SETTINGS | Q, value)]
