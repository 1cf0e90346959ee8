from functools import partial

import pytest
from tiny_agents import Tiny

import acbench


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(folder):
    return partial(acbench.train, Tiny, env="CartPole-v1", out=folder, threads=1)


@pytest.fixture(scope="session")
def straight(tmp_path_factory):
    """The folder of a tiny run that was never interrupted."""
    folder = tmp_path_factory.mktemp("straight")
    acbench.train(Tiny, "CartPole-v1", out=folder, threads=1, quiet=True)
    return folder
