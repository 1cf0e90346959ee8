"""The seam behaves alike on TensorFlow and JAX."""

import json
import os
import platform
import re
import subprocess
import sys
import threading
from importlib.util import find_spec

import numpy as np
import pytest

from acbench.models import backend
from acbench.models.backend import compiled, gradients, keras, ops
from acbench.models.backend.parcels import Parcel
from acbench.models.layers import LayerMaker
from acbench.models.returns import discounted_sums
from acbench.wrappers.errors import InputError

ONE = np.float32(1)


def variable(value):
    return keras.Variable(np.float32(value))


@pytest.mark.backend
def test_a_compiled_function_sees_and_makes_assignments():
    total, scale = variable(0), variable(2)

    def add(x):
        total.assign_add(scale * x)
        return {"total": total.value, "scale": scale.value, "nothing": None}

    add_scaled = compiled(add)
    first = add_scaled(ONE)
    compiled(lambda x: scale.assign(scale + x))(ONE)
    second = add_scaled(ONE)
    assert [float(result[name]) for result in (first, second) for name in ("total", "scale")] == [2, 2, 5, 3]
    assert (float(total), second["nothing"], len(add_scaled.traces)) == (5, None, 1)


@pytest.mark.backend
def test_each_shape_has_its_own_trace():
    total = compiled(ops.sum)
    assert [float(total(np.ones(size, np.float32))) for size in (2, 3, 2)] == [2, 3, 2]
    assert len(total.traces) == 2


def test_tensorflow_compiles_on_another_thread_and_then_runs_on_this_one(monkeypatch):
    device = backend.start()
    if device.backend != "tensorflow" or device.gpu:
        pytest.skip("only TensorFlow on a CPU does")
    executor, here = backend._implementation().execute, []
    launch = executor.execute

    def spy(name, *arguments, **options):
        if "flat" in str(name):
            here.append(threading.current_thread() is threading.main_thread())
        return launch(name, *arguments, **options)

    monkeypatch.setattr(executor, "execute", spy)
    double = compiled(lambda x: 2 * x)
    assert [float(double(ONE)) for _ in range(3)] == [2, 2, 2]
    assert here == [False, True, True]


@pytest.mark.backend
def test_compiled_functions_may_call_each_other():
    total = variable(0)
    inner = compiled(lambda x: total.assign_add(x))
    outer = compiled(lambda x: (inner(x), inner(x), total.value)[-1])
    assert [float(outer(ONE)), float(outer(ONE)), float(total)] == [2, 4, 4]


@pytest.mark.backend
def test_an_argument_may_be_changed_once_the_call_returns():
    held, values = variable(np.zeros(100_000)), np.ones(100_000, np.float32)
    compiled(lambda x: held.assign(x))(values)
    values[:] = 2
    assert (held.numpy() == 1).all()


@pytest.mark.backend
def test_small_arguments_travel_as_one_and_arrive_as_they_were(monkeypatch):
    monkeypatch.setattr(backend, "transfers_are_slow", lambda: True)
    sent, pack, rng = [], Parcel.pack, np.random.default_rng(0)
    monkeypatch.setattr(Parcel, "pack", lambda *arguments: sent.append(pack(*arguments)) or sent[-1])
    echo = compiled(lambda *arguments: arguments)
    for _ in range(2):
        small = [rng.standard_normal((2, 3), np.float32), rng.random(4) < 0.5, np.float32(rng.random())]
        apart = [np.int32([2**31 - 1]), rng.standard_normal(2**17, np.float32)]
        for arrived, original in zip(echo(*apart, *small), apart + small, strict=True):
            np.testing.assert_array_equal(np.asarray(arrived), original, strict=True)
    assert [leaf.size for leaf in sent[-1]] == [11, 1, 2**17]


@pytest.mark.backend
def test_gradients_nest_and_are_zero_for_unused_variables():
    w, unused = variable(2), variable(5)

    def second_derivative(x):
        return gradients(lambda: (gradients(lambda: (x * w**3, None), [w])[0][0], None), [w, unused])[0]

    assert [float(gradient) for gradient in compiled(second_derivative)(ONE)] == pytest.approx([12, 0])


@pytest.mark.backend
@pytest.mark.parametrize("shape", [(4096, 16), (16, 18, 18, 16)], ids=["dense", "convolution"])
def test_a_bias_in_bfloat16_sums_its_gradient_over_a_large_batch(shape):
    """Added up in bfloat16, ones stop at 256."""
    make = LayerMaker(np.random.default_rng(0), "fan_in", "bfloat16")
    layer = make.dense(16, 16) if len(shape) == 2 else make.conv(16, 16, 3, 1)
    layer.build(shape)

    def of_weights(x):
        found, _ = gradients(lambda: (ops.sum(ops.cast(layer(x), "float32")), None), layer.weights)
        return [ops.cast(gradient, "float32") for gradient in found]

    # As in training, the kernel's is taken too: only then does oneDNN take over a convolution's bias.
    _, of_bias = compiled(of_weights, convolutional=True)(np.ones(shape, np.float32))
    np.testing.assert_array_equal(of_bias, 4096)


def printed_on_tensorflows_cpu(script, **switches):
    env = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""} | switches
    return subprocess.check_output([sys.executable, "-c", script], env=env, text=True)


IS_BFLOAT16_FAST = """
from numpy._core._multiarray_umath import __cpu_features__
from acbench.models import backend

__cpu_features__["AVX512BF16"] = True
print(backend.start().fast_bfloat16)
"""


@pytest.mark.parametrize(("onednn", "fast"), [("1", "True"), ("0", "False")])
def test_bfloat16_counts_as_fast_only_with_onednn(onednn, fast):
    assert printed_on_tensorflows_cpu(IS_BFLOAT16_FAST, TF_ENABLE_ONEDNN_OPTS=onednn).strip() == fast


@pytest.mark.backend
def test_one_image_convolves_as_it_does_in_a_batch():
    layer = LayerMaker(np.random.default_rng(0), "fan_in").conv(3, 8, 4, 2)
    images = np.random.default_rng(1).normal(size=(2, 12, 12, 3)).astype(np.float32)
    layer.build(images.shape)

    def of_first(x):
        return gradients(lambda: (ops.sum(ops.square(first := layer(x)[0])), first), layer.weights)

    call = compiled(of_first, convolutional=True)
    (alone, output), (together, expected) = call(images[:1]), call(images)
    for ours, theirs in zip([*alone, output], [*together, expected], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


TRAIN_FROM_IMAGES = """
from contextlib import closing
from acbench.benchmarks.training.learner import make_learner
from acbench.benchmarks.training.plan import make_plan

soon = {"learning_starts": 8, "replay_size": 100, "batch_size": 4}
for algorithm, env, settings in [
    ("dqn", "pong", soon | {"precision": "float32", "explore_start": 0.1}),
    ("a3c", "pong", {"precision": "float32", "workers": 1}),
    ("ddpg", "Pendulum-v1", soon | {"pixels": True}),
]:
    with closing(make_learner(make_plan(algorithm, env, settings=settings), threads=1)) as learner:
        for _ in range(12):
            learner.advance()
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is x86's")
def test_without_avx512_no_convolution_falls_to_onednns_reference_kernel():
    """Which takes a tenth of a second for one image."""
    log = printed_on_tensorflows_cpu(
        TRAIN_FROM_IMAGES, TF_ENABLE_ONEDNN_OPTS="1", ONEDNN_MAX_CPU_ISA="AVX2", ONEDNN_VERBOSE="1"
    )
    kernels = set(re.findall(r",exec,cpu,convolution,(\w+)", log))
    assert kernels
    assert "ref" not in kernels


@pytest.mark.backend
def test_an_assignment_inside_a_loss_is_kept():
    w, calls = variable(3), variable(0)

    def loss():
        calls.assign_add(1.0)
        return w * w, None

    (gradient,), _ = compiled(lambda: gradients(loss, [w]))()
    assert (float(gradient), float(calls)) == (6, 1)


def test_a_loop_runs_outside_xla():
    steps = np.ones((40, 2), np.float32)
    assert np.asarray(compiled(discounted_sums, convolutional=True)(steps, steps))[0].tolist() == [40, 40]


def test_tensorflow_compiles_with_xla():
    if backend.start().backend != "tensorflow":
        pytest.skip("JAX has no other compiler")
    import tensorflow as tf

    with pytest.raises(tf.errors.InvalidArgumentError, match="XLA"):
        compiled(lambda x: tf.strings.to_number(tf.strings.as_string(x)))(ONE)


def test_an_unsupported_backend_is_refused(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with pytest.raises(InputError, match="runs on tensorflow or jax"):
        backend.chosen_backend()


WITHOUT_TENSORFLOW = """
import sys

import acbench

settings = {"envs": 2, "n_steps": 4, "hidden": 8, "final_episodes": 1}
acbench.train("a2c", "CartPole-v1", steps=64, settings=settings, threads=1, out=sys.argv[1])
acbench.evaluate(sys.argv[1], episodes=1)
assert "tensorflow" not in sys.modules
"""


@pytest.mark.skipif(not find_spec("jax"), reason="needs the jax extra")
def test_jax_trains_and_evaluates_without_importing_tensorflow(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, tmp_path / "run"]
    result = subprocess.run(
        command, env=os.environ | {"KERAS_BACKEND": "jax"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (record["status"], record["backend"]) == ("finished", "jax")
