import pkgutil

import numpy as np
import pytest

from acbench import train
from acbench.benchmarks.reporting import drawing
from acbench.benchmarks.suites.file import read_suite
from acbench.benchmarks.suites.jobs import expand
from acbench.benchmarks.suites.library import find_suite


def draw(name, folder, monkeypatch, steps):
    """Trains a few steps of the suite's first seed here, and returns each panel's lines and the runs."""
    suite, figures = read_suite(find_suite(name)), []
    picture = drawing.Picture(name, "", b"png", b"pdf", 1)
    monkeypatch.setattr(drawing, "picture", lambda name, caption, figure: figures.append(figure) or picture)
    records = []
    for job in expand(suite, folder, 1, steps):
        plan = job.plan
        if "Bandit" in plan.task.name or "Baird" in plan.task.name:
            options = {"settings": plan.overrides, "label": plan.label, "steps": steps, "out": job.folder}
            records.append(train(plan.agent_class, plan.task.name, quiet=True, threads=1, **options))
    pkgutil.resolve_name(suite.figure)(folder)
    assert (folder / f"{name}.png").read_bytes() == b"png"
    return [[line.get_ydata()[-1] for line in panel.lines] for panel in figures[0].axes], records


def test_the_baird_figure_puts_each_run_in_its_panel(tmp_path, monkeypatch):
    ends, records = draw("baird", tmp_path, monkeypatch, steps=20)
    scores = np.reshape([record.final_score for record in records], (2, 4, 2))  # updates, methods, errors
    assert ends == pytest.approx(scores.transpose(0, 2, 1).reshape(4, 4))


def test_the_dpg_figure_draws_the_cost_of_the_bandits(tmp_path, monkeypatch):
    ends, records = draw("dpg-paper", tmp_path, monkeypatch, steps=200)
    assert ends[:3] == pytest.approx(-np.reshape([record.final_score for record in records], (2, 3)).T)


def test_every_setting_in_the_dpg_suite_was_searched_on_other_seeds(tmp_path):
    reported, searched = (
        [job.plan for job in expand(read_suite(find_suite(name)), tmp_path)]
        for name in ("dpg-paper", "dpg-search")
    )

    def training(plan):
        return plan.task.name, plan.settings.model_copy(update={"eval_every": 0, "eval_episodes": 1})

    assert set(map(training, reported)) <= set(map(training, searched))
    assert not {plan.seed for plan in reported} & {plan.seed for plan in searched}
