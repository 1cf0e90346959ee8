import numpy as np
import pytest

from acbench.models.backend import compiled, keras
from acbench.models.normaliser import Normaliser

pytestmark = pytest.mark.backend


@pytest.mark.parametrize(("pixels", "floor", "clip"), [(False, 1e-3, 10), (True, 0.02, np.inf)])
def test_it_matches_numpy_on_all_that_it_has_seen(pixels, floor, clip):
    rng = np.random.default_rng(0)
    drift = np.linspace(0, 1, 500)[:, None, None]
    batches = np.float32([100, 0, 0.5] + [1, 30, 0] * (rng.standard_normal((500, 8, 3)) + drift))
    normaliser = Normaliser(pixels, "float32")
    normaliser(keras.Input((3,)))
    absorb = compiled(normaliser.absorb)
    for count, batch in enumerate(batches, start=1):
        absorb(batch, np.float32(1 / count))
    seen, x = batches.reshape(-1, 3).astype(float), np.float32([[101, -20, 0.501], [0, 1000, 1]])
    expected = np.clip((x - seen.mean(axis=0)) / (seen.std(axis=0) + floor), -clip, clip)
    np.testing.assert_allclose(compiled(normaliser)(x), expected, rtol=1e-3, atol=1e-3)
