"""Dividing cores, GPUs and memory between runs. No run is started."""

import subprocess
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from acbench.benchmarks.suites import gpus, local
from acbench.benchmarks.suites.file import Suite
from acbench.benchmarks.suites.jobs import expand
from acbench.benchmarks.suites.launcher import make_order
from acbench.benchmarks.suites.needs import Capacity, Needs, divide

PONG = {"algorithm": "a2c", "envs": "pong"}
CARTPOLE = {"algorithm": "a2c", "envs": "CartPole-v1"}
A3C = {"algorithm": "a3c", "envs": "pong", "set": {"workers": 16}}


def jobs_of(*entries, out=Path("/nowhere")):
    return expand(Suite.model_validate({"runs": list(entries)}), out)


def asks(capacity, *entries, limit=None):
    return [(needs.cores, needs.gpu) for needs in divide(jobs_of(*entries), capacity, limit).values()]


@pytest.mark.parametrize("capacity", [Capacity(1, 1, 0), Capacity(64, 64, 0), Capacity(1000, 8, 0)])
def test_vector_tasks_and_a_stated_count_do_not_depend_on_the_machine(capacity):
    assert asks(capacity, PONG | {"threads": 1}, CARTPOLE) == [(1, False)] * 2


def test_spare_cores_go_to_runs_from_images_and_to_auto_threads():
    three = PONG | {"seeds": 3}
    assert asks(Capacity(16, 16, 0), CARTPOLE | {"seeds": 3, "threads": "auto"}) == [(5, False)] * 3
    assert asks(Capacity(16, 16, 0), three) == [(5, False)] * 3
    assert asks(Capacity(16, 16, 0), three, limit=2) == [(8, False)] * 3
    assert asks(Capacity(16, 16, 2), three) == [(8, True)] * 3
    assert asks(Capacity(16, 16, 2), three | {"gpu": False}) == [(5, False)] * 3


def test_workers_take_cores_and_no_gpu():
    assert asks(Capacity(64, 64, 8), A3C) == [(16, False)]
    assert asks(Capacity(4, 4, 0), CARTPOLE, A3C) == [(4, False), (1, False)]


def test_a_resumed_run_keeps_its_threads(tmp_path):
    [job] = jobs_of(PONG, out=tmp_path)
    job.folder.mkdir(parents=True)
    job.plan.record().model_copy(update={"threads": 3}).write(job.folder)
    [needs] = divide(jobs_of(PONG, out=tmp_path), Capacity(8, 8, 0), None).values()
    assert needs.cores == 3


def test_the_longest_start_first():
    jobs = jobs_of(
        CARTPOLE | {"steps": "500k"}, PONG | {"steps": "450k"}, CARTPOLE | {"label": "b", "steps": "1M"}
    )
    assert list(divide(jobs, Capacity(2, 2, 0), None)) == [jobs[1], jobs[2], jobs[0]]


@pytest.fixture
def two_gpus(monkeypatch):
    listing = SimpleNamespace(stdout="0, GPU-aaaa, 81000\n1, GPU-bbbb, 4500\n")
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: listing)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("visible", "slots"),
    [
        (None, {"GPU-aaaa": 8, "GPU-bbbb": 2}),
        ("", {}),
        ("-1", {}),
        ("1", {"1": 2}),
        ("1,0", {"1": 2, "0": 8}),
        ("0,-1,1", {"0": 8}),
        ("GPU-bb", {"GPU-bb": 2}),
    ],
)
def test_only_visible_gpus_are_used(two_gpus, monkeypatch, visible, slots):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.gpu_slots() == slots


@pytest.fixture
def fill(two_gpus, monkeypatch):
    """The orders that fill a machine of 32 cores and 100 GB with runs that have these needs."""
    launcher = Mock()
    monkeypatch.setattr(local, "Launcher", lambda: launcher)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda self: list(range(10, 42)), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * 10**9))

    def filled(needs):
        machine = local.Machine()
        for job in jobs_of(CARTPOLE | {"seeds": 50}):
            if machine.has_room(needs):
                machine.start(job, needs, make_order(job, needs.cores, 120))
        return [call.args[0] for call in launcher.start.call_args_list]

    return filled


def test_no_core_is_given_twice(fill):
    assert [core for order in fill(Needs(3, False, 1)) for core in order.cores] == list(range(10, 40))


def test_runs_spread_over_gpus_until_each_is_full(fill):
    assert [order.gpu for order in fill(Needs(1, True, 1))] == ["GPU-aaaa", "GPU-bbbb"] * 2 + ["GPU-aaaa"] * 6


@pytest.mark.parametrize(("gigabytes", "at_once"), [(30, 3), (101, 1)])
def test_runs_wait_for_memory(fill, gigabytes, at_once):
    assert len(fill(Needs(1, False, gigabytes * 10**9))) == at_once
