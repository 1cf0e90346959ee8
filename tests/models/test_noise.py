import numpy as np
import pytest

from acbench.models.noise import OrnsteinUhlenbeck, epsilon_greedy

ROWS = 20_000
FOUR_ERRORS = 4 / np.sqrt(ROWS)


def test_ornstein_uhlenbeck_moments():
    noise, rng = OrnsteinUhlenbeck((ROWS, 2), theta=0.15, sigma=0.2), np.random.default_rng(0)
    *_, before, now = (noise.sample(rng) for _ in range(50))
    assert now[:, 0].std() == pytest.approx(0.3797, rel=FOUR_ERRORS)
    assert np.corrcoef(before[:, 0], now[:, 0])[0, 1] == pytest.approx(0.85, abs=FOUR_ERRORS * (1 - 0.85**2))
    assert abs(np.corrcoef(now[:, 0], now[:, 1])[0, 1]) < FOUR_ERRORS
    assert abs(np.corrcoef(now[1:, 0], now[:-1, 0])[0, 1]) < FOUR_ERRORS


def test_an_episodes_end_resets_only_its_row():
    noise, shocks = OrnsteinUhlenbeck((2, 1), 0.15, 0.2), np.random.default_rng(1)
    first = noise.sample(np.random.default_rng(0))
    noise.reset(np.array([True, False]))
    kept = noise.sample(np.random.default_rng(1)) - 0.2 * shocks.standard_normal((2, 1), np.float32)
    np.testing.assert_allclose(kept, [[0], 0.85 * first[1]], atol=1e-7)


def test_epsilon_greedy_frequencies():
    actions = epsilon_greedy(np.tile([0.0, 1.0, 0.5], (ROWS, 1)), 0.3, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(actions) / ROWS, [0.1, 0.8, 0.1], atol=0.4 * FOUR_ERRORS)
