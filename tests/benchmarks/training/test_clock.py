"""A run's speed, on a clock that the test moves."""

from types import SimpleNamespace

from acbench.benchmarks.training import clock


def test_a_resumed_run_has_a_present_speed_and_a_whole_one(monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now))
    slow = clock.Clock()
    slow.start_timing(0)
    now += 30
    assert slow.speed(300) == slow.speed(300, since_resuming=True) == 10
    saved = slow.snapshot()

    now += 1000
    fast = clock.Clock()
    fast.restore(saved)
    assert fast.speed(300, since_resuming=True) == 0
    fast.start_timing(300)
    now += 10
    assert (fast.speed(800, since_resuming=True), fast.speed(800), fast.seconds) == (50, 20, 40)
