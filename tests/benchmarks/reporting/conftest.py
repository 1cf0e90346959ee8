import itertools

import pytest

from acbench.benchmarks.records import COLUMNS, EPISODES, EVALUATIONS, RunRecord
from acbench.benchmarks.reporting.rows import make_rows
from acbench.benchmarks.reporting.runs import load_runs
from acbench.benchmarks.reporting.scoring import score_row


def run_writer(root):
    numbers = itertools.count()

    def write_run(final=None, *, evaluations=None, episodes=(), steps=1000, settings=None, **fields):
        """`evaluations` maps steps to the scores of their episodes; `episodes` are spread over the run."""
        folder = root / f"run{next(numbers):03}"
        folder.mkdir(parents=True)
        env = fields.setdefault("env", "CartPole-v1")
        defaults = {"algorithm": "a2c", "label": "a2c", "preset": "paper", "seed": 0, "status": "finished"}
        defaults["protocol"] = "gymnasium" if "-v" in env else "noop"
        settings = {"steps": steps} | (settings or {}) | fields.get("sweep", {})
        RunRecord(**defaults | fields, settings=settings, steps=steps).write(folder)
        evaluations = evaluations or ({} if final is None else {steps: [final]})
        lines = {
            EVALUATIONS: [f"{step},{score},1" for step, scores in evaluations.items() for score in scores],
            EPISODES: [f"{steps * n // len(episodes)},{score},1,{n}" for n, score in enumerate(episodes, 1)],
        }
        for name, own in lines.items():
            (folder / name).write_text("\n".join([",".join(COLUMNS[name]), *own]) + "\n")
        return folder

    return write_run


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def write_run(runs):
    return run_writer(runs)


@pytest.fixture
def scored(runs):
    """Scores the runs written so far, without the seconds that figures take."""
    return lambda score="final": [score_row(row, score) for row in make_rows(load_runs([runs]))]


@pytest.fixture(scope="session")
def awkward_labels():
    return ["a_b & 50%", "<script>alert(1)</script>", "=1+1", r"_$\frac$ | [b]x[/b] \N{#}", "[TD(λ)]*"]


@pytest.fixture(scope="session")
def awkward_runs(tmp_path_factory, awkward_labels):
    root = tmp_path_factory.mktemp("awkward")
    write_run = run_writer(root)
    for (index, label), seed in itertools.product(enumerate(awkward_labels), range(2)):
        write_run(
            seed + index - 20.5, episodes=[-21, -19 + seed], label=label, seed=seed, env="pong", steps=10**7
        )
    failure = {"status": "failed", "error": "NaN in <b>the loss</b>", "notes": ["A step was <i>assumed</i>."]}
    write_run(episodes=[-21], env="pong", label="crashes", **failure)
    return root
