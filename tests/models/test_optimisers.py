import numpy as np
import pytest

from acbench.models.backend import compiled, descend, keras
from acbench.models.optimisers import OptimiserSettings, copy_weights, make_optimizer, soft_update

pytestmark = pytest.mark.backend


def model_of(*layers):
    return keras.Sequential([keras.Input((1,)), *layers])


def first_step(settings, kernel_gradient=1.0, bias_gradient=1.0):
    model = model_of(keras.layers.Dense(1, kernel_initializer="zeros"))
    optimizer = make_optimizer(model, settings)
    step = compiled(
        lambda grads: descend(optimizer, grads, model.trainable_variables, settings.max_grad_norm)
    )
    step([np.float32([[kernel_gradient]]), np.float32([bias_gradient])])
    return [-weight.item() for weight in model.get_weights()]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 7.000e-4),
        ({"initial_mean_square": 0}, 6.997e-3),
        ({"initial_mean_square": 0, "epsilon": 0.1}, 2.111e-3),
    ],
)
def test_rmsprop_has_its_epsilon_inside_the_root(changes, expected):
    assert first_step(OptimiserSettings(max_grad_norm=0, **changes))[0] == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize(("clip", "expected"), [(0.5, [0.3, 0.4]), (6, [3, 4])])
def test_the_clip_is_on_the_norm_of_all_tensors_together(clip, expected):
    settings = OptimiserSettings(optimizer="sgd", learning_rate=1, max_grad_norm=clip)
    assert first_step(settings, 3, 4) == pytest.approx(expected)


def test_a_linear_schedule_reaches_zero():
    rates = [OptimiserSettings(schedule="linear").learning_rate_at(share) for share in (0, 0.25, 1)]
    assert rates == pytest.approx([7e-4, 5.25e-4, 0])


def test_a_thousand_soft_updates_leave_the_known_gap_in_every_variable():
    source, target = (model_of(keras.layers.Dense(2), keras.layers.BatchNormalization()) for _ in range(2))
    copy_weights(target, source)
    source.set_weights([weight + 1 for weight in source.get_weights()])
    update = compiled(lambda tau: soft_update(target, source, tau))
    for _ in range(1000):
        update(np.float32(0.001))
    for new, old in zip(source.get_weights(), target.get_weights(), strict=True):
        np.testing.assert_allclose(new - old, 0.367695, atol=1e-5)


def test_a_copy_outlives_updates_to_its_source():
    source, target = (model_of(keras.layers.Dense(1)) for _ in range(2))
    settings = OptimiserSettings()
    optimizer = make_optimizer(source, settings)
    copy_weights(target, source)
    before = [weight.copy() for weight in source.get_weights()]
    compiled(lambda grads: descend(optimizer, grads, source.trainable_variables))([w + 1 for w in before])
    np.testing.assert_equal(target.get_weights(), before)
