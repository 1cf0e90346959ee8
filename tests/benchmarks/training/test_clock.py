"""A run's speed, on a clock that the test moves."""

from types import SimpleNamespace

from acbench.benchmarks.training import clock


def test_a_resumed_run_has_a_present_speed_and_a_whole_one(monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now))
    slow = clock.Clock()
    slow.start_timing(0)
    now += 30
    assert slow.speed(300) == slow.present_speed(300) == 10
    saved = slow.snapshot()

    now += 1000
    fast = clock.Clock()
    fast.restore(saved)
    assert fast.present_speed(300) == 0
    fast.start_timing(300)
    now += 10
    assert (fast.present_speed(800), fast.speed(800), fast.seconds) == (50, 20, 40)


def test_the_present_speed_forgets_a_pause_after_a_minute(monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now))
    paused = clock.Clock()
    paused.start_timing(0)
    now += 540
    shown = []
    for second in range(61):
        shown.append(paused.present_speed(100 * second))
        now += 1
    assert shown[-2:] == [5900 / 599, 100]
    assert paused.speed(6100) == 6100 / 601
