"""The live display, and the plain lines that a log file gets."""

from acbench.benchmarks.training import progress
from acbench.benchmarks.training.progress import Display, Status

HALF_WAY = Status(steps=50_000, budget=100_000, score=-12.5, steps_per_second=500)
DETAIL = "score -12.5  500 steps/s  0:01:40 left"


def test_a_log_file_gets_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    with Display() as display:
        display.count("runs", 1, 2)
        display.show("[red]a2c", HALF_WAY)
    assert capsys.readouterr().err == f"[red]a2c: 50,000/100,000 steps  {DETAIL}\n"


def test_a_terminal_gets_a_bar_for_each_live_run(capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)
    with Display() as display:
        display.show("ended", HALF_WAY)
        display.hide("ended")
        capsys.readouterr()
        display.count("runs", 1, 2)
        display.show("ddpg-tuned/Pendulum-v1/seed-2", HALF_WAY)
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("seed-2", DETAIL, "1 of 2 done", "50%"))
    assert "ended" not in shown
