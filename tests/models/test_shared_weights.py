import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acbench.models.backend import keras
from acbench.models.optimisers import OptimiserSettings, make_optimizer
from acbench.models.shared_weights import SharedWeights


def shared_weights(weights, **settings):
    return SharedWeights(np.float32(weights), np.zeros(0), OptimiserSettings(**settings), processes=2)


def two_views(weights, **settings):
    """Two mappings of one file, as two processes have."""
    first, second = shared_weights(weights, **settings), shared_weights(np.zeros_like(weights), **settings)
    with tempfile.TemporaryFile() as file:
        first.share(file)
        second.attach(file.fileno(), process=1)
    return first, second


@pytest.mark.parametrize(
    ("start", "epsilon", "step"), [(1, 1e-5, 7.000e-4), (0, 1e-5, 6.997e-3), (0, 0.1, 2.111e-3)]
)
def test_rmsprop_has_epsilon_inside_the_root(start, epsilon, step):
    shared = shared_weights([0], initial_mean_square=start, epsilon=epsilon)
    shared.descend(np.float32([1]), 7e-4)
    assert -shared.weights[0] == pytest.approx(step, rel=3e-4)


def test_two_workers_share_the_weights_and_the_mean_square():
    first, second = two_views([1, -1], decay=0.75, epsilon=3, initial_mean_square=0)
    first.descend(np.float32([2, 0]), 0.5)  # g = (1, 0), so the step is 0.5 (2/2, 0)
    second.descend(np.float32([-7, 2]), 0.5)  # g = (13, 1), so it is 0.5 (-7/4, 2/2)
    for view in (first, second):
        np.testing.assert_allclose(view.mean_square, [13, 1])
        np.testing.assert_allclose(view.weights, [1.375, -1.5])
        assert view.updates == 2


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 2**40)), max_size=20))
def test_the_step_count_is_global(increments):
    views = two_views([0])
    for process, steps in increments:
        views[process].count_steps(steps)
    assert views[0].steps == views[1].steps == sum(steps for _, steps in increments)


@pytest.mark.backend
@pytest.mark.parametrize("optimizer", ["rmsprop", "adam", "sgd"])
def test_steps_as_keras_does_over_several_chunks(optimizer):
    rng, size = np.random.default_rng(0), 70_001
    settings = {"optimizer": optimizer, "learning_rate": 0.01, "epsilon": 0.1}
    layer = keras.layers.Dense(size, use_bias=False, kernel_initializer="zeros")
    layer.build((None, 1))
    reference = make_optimizer(layer, OptimiserSettings(**settings))
    views = two_views(np.zeros(size), **settings)
    for update, scale in enumerate([1.0, 0.25, 0.5]):
        gradient = rng.standard_normal(size, np.float32)
        views[update % 2].descend(gradient, 0.01, scale)
        reference.apply([scale * gradient[None]], layer.trainable_variables)
    np.testing.assert_allclose(views[0].weights, layer.kernel.numpy()[0], atol=1e-6)


def test_a_dead_unit_leaves_no_subnormal_statistics():
    shared = shared_weights([0], optimizer="adam", decay=0.5)
    for gradient in [1] + [0] * 1000:
        shared.descend(np.float32([gradient]), 0.1)
    assert min(shared.mean_square[0], shared.momentum[0]) > np.finfo(np.float32).smallest_normal


def test_restoring_reaches_the_other_processes():
    saved = shared_weights([3, 4])
    saved.count_steps(7)
    first, second = two_views([0, 0])
    first.restore(saved.snapshot())
    assert (second.weights.tolist(), second.steps) == ([3, 4], 7)
