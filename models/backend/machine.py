"""What this machine offers, and the switches that must be set before a framework loads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil

# Measured on dense updates: 512-bit loops and Eigen's matrix products are each several percent faster.
_XLA_FLAGS = "--xla_cpu_prefer_vector_width=512 --xla_cpu_experimental_ynn_fusion_type="


def allowed_cores() -> list[int]:
    process = psutil.Process()
    return process.cpu_affinity() if hasattr(process, "cpu_affinity") else list(range(os.cpu_count() or 1))


def available_cores() -> int:
    return len(allowed_cores())


def keep_to(cores: Sequence[int]) -> None:
    """Binds this thread, and those that it starts, to these cores. With none, nothing changes."""
    if cores and hasattr(psutil.Process, "cpu_affinity"):
        psutil.Process().cpu_affinity(list(cores))


def prepare_process() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")  # or each backward pass sets up anew
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)


@contextmanager
def without_banners() -> Iterator[None]:
    """TensorFlow prints to standard error as it loads, before its log level is read."""
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
