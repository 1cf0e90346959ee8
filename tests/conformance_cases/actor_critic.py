from acbench.models.backend import ops
from conformance_cases import Case
from conformance_cases.a2c import SETTINGS as A2C
from conformance_cases.a2c import value

SETTINGS = A2C | {"critic_steps": 2, "critic_learning_rate": 0.02, "normalise_steps": 0}


def action_value(agent, observations):
    likeliest = ops.argmax(agent.network(observations).policy.logits, axis=-1)
    return agent.critic.model([ops.convert_to_tensor(observations), ops.one_hot(likeliest, 3)])


CASES = [
    Case(
        "actor-critic", "discrete", SETTINGS | {"critic": "q", "critic_target": "one_step"}, action_value, "q"
    ),
    Case("actor-critic", "continuous", SETTINGS | {"discount_weighting": True}, value),
]
