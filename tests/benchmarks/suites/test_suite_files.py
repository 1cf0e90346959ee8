"""Reading suites, expanding them to runs, and refusing bad ones."""

import math
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from acbench import InputError
from acbench.benchmarks.suites import file, library, runner
from acbench.benchmarks.suites.file import Draws, Suite, read_suite
from acbench.benchmarks.suites.jobs import expand
from acbench.benchmarks.training.plan import make_plan

A2C = '[[runs]]\nalgorithm = "a2c"\nenvs = ["CartPole-v1"]\n'
PLAIN = """seeds = 2
[[runs]]
algorithm = "a2c"
preset = "tuned"
envs = ["pong", "CartPole-v1"]
steps = 10000000
set = { optimizer = "adam" }
sweep = { learning_rate = [1e-4, 1e-3], n_steps = [5, 20] }
"""


def jobs_of(tmp_path, text, **options):
    (path := tmp_path / "suite.toml").write_bytes(text.encode())
    return expand(read_suite(path), tmp_path / "out", **options)


def test_a_suite_is_the_product_of_its_lists(tmp_path):
    jobs = jobs_of(tmp_path, PLAIN)
    assert len({job.folder for job in jobs}) == len(jobs) == 2 * 2 * 2 * 2
    assert {job.plan.label for job in jobs} == {"a2c-tuned"}
    last = jobs[-1]
    assert last.name == "a2c-tuned/CartPole-v1/learning_rate=0.001/n_steps=20/seed-1"
    assert last.plan.record().sweep == {"learning_rate": 1e-3, "n_steps": 20}
    typed = {"optimizer": "adam", "learning_rate": 1e-3, "n_steps": 20}
    alone = make_plan("a2c", "CartPole-v1", preset="tuned", steps="10M", settings=typed)
    assert last.plan.settings == alone.settings


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.upper(),
        PLAIN.replace("10000000", '"10M"'),
        PLAIN.replace("10000000", "1e7"),
        PLAIN.replace("10000000", "10_000_000"),
        PLAIN.replace("seeds = 2", "seeds = [0, 1]"),
        PLAIN.replace("learning_rate", "Learning-Rate").replace("1e-3", '"0.001"'),
        PLAIN.replace('"pong"', '"PongNoFrameskip-v4"'),
        PLAIN.replace("[[runs]]", "[runs]"),
    ],
    ids=range(10),
)
def test_other_spellings_give_the_same_runs(tmp_path, text):
    def described(text):
        return [(job.name, job.plan.record()) for job in jobs_of(tmp_path, text)]

    assert described(text) == described(PLAIN)


def test_an_entry_outranks_the_file_and_options_outrank_both(tmp_path):
    text = f'seeds = 2\nsteps = 100\n{A2C}{A2C}label = "b"\nseeds = [7]\nset = {{ steps = 300 }}\n'

    def runs(**options):
        return [(job.plan.seed, job.plan.settings.steps) for job in jobs_of(tmp_path, text, **options)]

    assert runs() == [(0, 100), (1, 100), (7, 300)]
    assert runs(seeds="3,4", steps="1k") == [(3, 1000), (4, 1000)] * 2


def test_draws_are_log_uniform():
    logs = [math.log10(value) for value in Draws(log_uniform=(1e-4, 1e-2), draws=2000).values("rate")]
    assert stats.kstest(logs, stats.uniform(-4, 2).cdf).pvalue > 0.001


def test_more_seeds_and_draws_keep_the_earlier_runs(tmp_path):
    def names(draws, seeds):
        text = f"{A2C}sweep.learning_rate = {{ log_uniform = [1e-4, 1e-2], draws = {draws} }}"
        return {job.name for job in jobs_of(tmp_path, text, seeds=seeds)}

    few, many = names(5, 1), names(50, 2)
    assert (len(few), len(many)) == (5, 100)
    assert few < many


@given(
    st.one_of(st.sampled_from(["..", "../..", "/etc", "a/../../b", "~", "C:\\x", "."]), st.text(min_size=1))
)
def test_no_label_leads_out_of_the_folder(label):
    suite = Suite.model_validate({"runs": [{"algorithm": "a2c", "envs": "ALE/Pong-v5", "label": label}]})
    [job] = expand(suite, out := Path("/nowhere/out"))
    assert job.folder.resolve().parents[2] == out
    assert job.plan.label == label


REFUSALS = [
    (A2C.replace("a2c", "a2cc"), r"\[\[runs\]\] 1: Unknown algorithm 'a2cc'. Did you mean 'a2c'"),
    (A2C + A2C.replace("CartPole-v1", "brekout"), r"\[\[runs\]\] 2: .*Did you mean 'breakout'"),
    (A2C + 'preset = "tunned"', "Did you mean 'tuned'"),
    (A2C + "set = { lerning_rate = 1 }", "Did you mean 'learning_rate'"),
    (A2C + "sweep = { gama = [0.9] }", "Did you mean 'gamma'"),
    ("seed = 3\n" + A2C, "Unknown suite key 'seed'. Did you mean 'seeds'"),
    (A2C.replace("envs", "env"), r"\[\[runs\]\] 1: Unknown suite key 'env'. Did you mean 'envs'"),
    (A2C + "sweep = { gamma = [0.9, 1.5] }", "gamma=1.5"),
    (A2C.replace("a2c", "ddpg"), "ddpg needs continuous actions"),
    (A2C.replace("CartPole-v1", "Blackjack-v1"), "Tuple observations"),
    (
        '[[runs]]\nalgorithm = "ddpg"\nenvs = "Pendulum-v1"\nsteps = 1e13\nset.replay_size = 1e13',
        "GB of memory",
    ),
    ("seeds = 100001\n" + A2C, "100,001 runs"),
    (
        "seeds = 1e15\n" + A2C + "sweep.gamma = { log_uniform = [0.1, 1], draws = 1e15 }",
        "the most is 100,000",
    ),
    ("seeds = 0\n" + A2C, "count of 1 or more"),
    ("seeds = [1, 1]\n" + A2C, "given twice"),
    ("seeds = true\n" + A2C, "not a whole number"),
    ("seeds = 1\nSeeds = 2\n" + A2C, "given twice"),
    ("threads = 9999\n" + A2C, "threads = 9999"),
    ("threads = 0\n" + A2C, "count of 1 or more"),
    (A2C + "steps = 10M", r"line 4.*steps = 10M.*quotes"),
    (A2C + "steps = 5\nset.steps = 6", "given twice"),
    (A2C + "steps = 5\nsweep.steps = [6]", "steps is swept"),
    (A2C + "set.gamma = 0.9\nsweep.Gamma = [0.8]", "given twice"),
    (A2C + "sweep.gamma = 0.9", "takes a list"),
    (A2C + "sweep.gamma = []", "takes a list"),
    (A2C + "sweep.gamma = { log_uniform = [1, 0.1], draws = 2 }", "lower bound"),
    (A2C + "sweep.gamma = { log_uniform = [0, 1], draws = 2 }", "greater than 0"),
    (A2C + "sweep.gamma = { log_uniform = [0.1, 1] }", "draws is missing"),
    (A2C + 'sweep.gamma = [0.9, "0.90"]', "two runs for the folder"),
    (A2C + A2C + "set.gamma = 0.9", "1 and 2 would share the folder a2c/CartPole-v1/seed-0"),
    (A2C + A2C + 'label = "A2C"', "would share the folder"),
    ('[[runs]]\nalgorithm = "a2c"', "envs is missing"),
    ('runs = ["a2c"]', "A table is needed"),
    ("", "has no runs"),
    ('figure = "builtins:print"', "only a built-in suite"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_bad_suite_is_refused_with_nothing_written(bench, text, message):
    bench.file.write_text(text)
    with pytest.raises(InputError, match=message):
        bench.run()
    assert not bench.out.exists()


def test_bad_options_are_refused(bench):
    bench.file.write_text(A2C)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        for options, message in [
            ({"jobs": 0}, "jobs must be"),
            ({"steps": 0}, "steps=0"),
            ({"seeds": "many"}, "not a whole number"),
            ({"checkpoint_seconds": math.nan}, "checkpoint_seconds"),
            ({"out": bench.file / "below"}, "is a file"),
            ({"ray": "local"}, "HOST:PORT"),
            ({"ray": f"127.0.0.1:{not_listening.getsockname()[1]}"}, "No Ray cluster answers"),
        ]:
            with pytest.raises(InputError, match=message):
                bench.run(**options)
    assert not bench.out.exists()


def test_a_suite_that_cannot_be_read_is_refused(bench):
    bench.file.write_text(A2C, encoding="utf-16")
    for suite, message in [
        (bench.file, "Save it as UTF-8"),
        ("qiuck", "Did you mean 'quick'"),
        (bench.file.with_name("suit.toml"), "Did you mean .*suite.toml"),
        (bench.out / "suite.toml", "no suite file"),
    ]:
        with pytest.raises(InputError, match=message):
            runner.run(suite, dry_run=True)


@pytest.mark.parametrize("name", library.built_in_suites())
def test_every_built_in_suite_is_described_and_expands(request, tmp_path, name):
    path = library.find_suite(name.upper())
    assert library.description(path)
    suite = read_suite(path)
    if any(entry.set.get("pixels") for entry in suite.runs):
        request.getfixturevalue("opengl")
    assert expand(suite, tmp_path) or suite.figure


def test_the_atari_suites_have_the_games_that_reports_expect(tmp_path):
    data = Path(runner.__file__).parents[1] / "reporting" / "data"
    for suite, table in [("atari5", "atari5.csv"), ("atari57", "atari_human_random.csv")]:
        games = {line.split(",")[0] for line in (data / table).read_text().splitlines()[1:]}
        assert {
            job.plan.task.name for job in expand(read_suite(library.find_suite(suite)), tmp_path)
        } == games


def test_a_built_in_suite_may_be_only_a_figure(bench, monkeypatch, capsys):
    monkeypatch.setattr(file, "BUILT_IN", bench.file.resolve().parent)
    bench.file.write_text('figure = "builtins:print"')
    bench.run(dry_run=True)
    assert not capsys.readouterr().out
    bench.run()
    assert capsys.readouterr().out == f"{bench.out}\n"
    bench.run(quiet=False)
    assert capsys.readouterr().out.endswith(f"results are in {bench.out}.\n")


def test_a_dry_run_lists_runs_and_memory(bench, capsys):
    bench.file.write_text(
        '[[runs]]\nalgorithm = "ddpg"\nenvs = "Pendulum-v1"\nsteps = "10M"\nset.replay_size = 1e7'
    )
    bench.run(dry_run=True, quiet=False, seeds=2)
    _, first, second, summary = capsys.readouterr().out.splitlines()
    assert first.split()[:2] == ["ddpg/Pendulum-v1/seed-0", "10,000,000"]
    floats_in_a_transition = 3 + 1 + 1
    assert float(second.split()[-3]) >= 1 + 1e7 * floats_in_a_transition * 4 / 1e9
    assert summary.startswith("2 runs")
    assert not bench.out.exists()
