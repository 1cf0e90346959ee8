"""The seam on TensorFlow: `tf.function` and `GradientTape`, with variables updated in place."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import keras
import optree
import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__
from tensorflow.python.eager import context, execute, executor
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.util._pywrap_util_port import IsMklEnabled

_HOST = "/job:localhost/replica:0/task:0/device:CPU:0"
_stock_convolution = keras.layers.Conv2D.convolution_op


def start(threads: int) -> tuple[str | None, int, bool]:
    with suppress(RuntimeError):  # the user's program has started TensorFlow, and its choices stand
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))  # a graph has two branches
    gpus = tf.config.get_visible_devices("GPU")
    gpu = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU") if gpus else None
    # Many users turn oneDNN off, because TensorFlow's banner tells them how.
    fast_bfloat16 = not gpus and IsMklEnabled() and bool(__cpu_features__.get("AVX512BF16"))
    return gpu, tf.config.threading.get_intra_op_parallelism_threads() or threads, fast_bfloat16


def make_deterministic() -> None:
    tf.config.experimental.enable_op_determinism()


def trace(
    function: Callable[..., Any], examples: list[Any], convolutional: bool
) -> Callable[[list[Any]], Any]:
    structures = []

    def flat(*leaves: Any) -> list[Any]:
        results, structure = optree.tree_flatten(function(*leaves))
        structures.append(structure)
        return [tf.convert_to_tensor(result) for result in results]

    gpu = bool(tf.config.get_visible_devices("GPU"))
    xla = gpu or not convolutional
    specs = [tf.TensorSpec(example.shape, example.dtype) for example in examples]
    with nullcontext() if xla else patch.object(keras.layers.Conv2D, "convolution_op", _convolve):
        concrete = tf.function(flat, jit_compile=xla, autograph=False).get_concrete_function(*specs)
    structure, captured, runtime = structures[-1], concrete.captured_inputs, context.context()
    options = runtime.function_call_options.as_attrs()
    if not xla and _suits_calling_thread(concrete.graph):
        options["executor_type"] = "SINGLE_THREADED_EXECUTOR"
    attributes = tuple(item for pair in options.items() for item in pair)
    launch: Callable[..., Any]

    def launch_and_compile(*arguments: Any) -> Any:
        """Compiling leaves a thread's heap in thousands of pieces, which slows its every later malloc."""
        nonlocal launch
        launch = execute.execute
        if gpu or runtime.executor.is_async():  # another thread would lack this one's device or queue
            return launch(*arguments)
        with ThreadPoolExecutor(1) as compiler:
            return compiler.submit(launch, *arguments).result()

    launch = launch_and_compile

    # `concrete(...)` and `tf.constant` check what is known already, which takes longer than a small network.
    def call(leaves: list[Any]) -> Any:
        tensors = [leaf if isinstance(leaf, tf.Tensor) else EagerTensor(leaf, _HOST) for leaf in leaves]
        if not runtime.executing_eagerly():  # inside another compiled function
            return structure.unflatten(concrete(*tensors))
        name, results = concrete.inference_fn.name, structure.num_leaves
        return structure.unflatten(launch(name, results, tensors + captured, attributes, runtime) or ())

    return call


def _convolve(layer: Any, images: tf.Tensor, kernel: Any) -> tf.Tensor:
    """For one float32 image TensorFlow asks oneDNN for a layout that is 200 times slower without AVX-512."""
    if images.shape[0] == 1 and images.dtype == tf.float32:
        return fused(partial(_stock_convolution, layer), (images, tf.convert_to_tensor(kernel)))
    return _stock_convolution(layer, images, kernel)


def _suits_calling_thread(graph: tf.Graph) -> bool:
    """A forward pass is one chain, and quicker there. A backward pass has two branches for two threads."""
    definition = graph.as_graph_def()
    bodies = [definition.node, *(function.node_def for function in definition.library.function)]
    kinds = {node.op.removeprefix("Stateless") for body in bodies for node in body}
    if kinds & {"While", "If", "Case"}:  # which that executor cannot run
        return False
    return "Conv2DBackpropFilter" not in kinds or tf.config.threading.get_inter_op_parallelism_threads() == 1


def background() -> Callable[[], AbstractContextManager[None]]:
    queue = executor.new_executor(enable_async=True)

    @contextmanager
    def scope() -> Iterator[None]:
        runtime = context.context()  # `executor_scope` would wait for the work as it ends
        foreground, runtime.executor = runtime.executor, queue
        try:
            yield
        finally:
            runtime.executor = foreground

    return scope


def fused(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return tf.function(function, jit_compile=True, autograph=False)(*arguments)


def gradients(loss: Callable[[], tuple[Any, Any]], variables: list[Any]) -> tuple[list[Any], Any]:
    watched = [variable.value for variable in variables]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(watched)
        value, passed_on = loss()
    found = tape.gradient(value, watched, unconnected_gradients="zero")
    return [_summed_in_float32(each) if each.dtype == tf.bfloat16 else each for each in found], passed_on


def _summed_in_float32(gradient: tf.Tensor) -> tf.Tensor:
    """TensorFlow adds up the gradient of a dense layer's bias in bfloat16, where 256 + 1 is 256."""
    if gradient.op.type != "BiasAddGrad" or gradient.op.inputs[0].shape.rank != 2:
        return gradient  # oneDNN's convolutions sum their own in float32
    return tf.cast(tf.reduce_sum(tf.cast(gradient.op.inputs[0], tf.float32), axis=0), gradient.dtype)
