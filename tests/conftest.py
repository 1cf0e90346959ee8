"""Set-up for every test: one thread in each process, repeatable property tests, and the `gpu` marker."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

import hypothesis
import pytest

from acbench import InputError
from acbench.models import backend
from acbench.wrappers.make import outline
from acbench.wrappers.names import find_task
from acbench.wrappers.options import EnvOptions

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_framework_thread():
    """The framework loads only when a test first needs it, and then takes this many threads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "available_cores", lambda: 1)
        yield


@pytest.fixture(scope="session")
def opengl():
    """Skips the test where MuJoCo cannot draw."""
    try:
        outline(find_task("InvertedPendulum-v5"), EnvOptions(pixels=True))
    except InputError as error:
        if "could not start OpenGL" not in str(error):
            raise
        pytest.skip("needs OpenGL")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not backend.start(threads=1).gpu:
        pytest.skip("needs a GPU")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "inapplicable: a check that means nothing for this case; it is left out"
    )


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not item.get_closest_marker("inapplicable")]
