"""Whole reports: the files, and what other programs make of them."""

import csv
import html
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from acbench.benchmarks.reporting import markup, tables
from acbench.benchmarks.reporting.drawing import Looks
from acbench.benchmarks.reporting.report import report
from acbench.wrappers.errors import InputError


@pytest.fixture(scope="module")
def made(awkward_runs, tmp_path_factory):
    return report(awkward_runs, tmp_path_factory.mktemp("report"), quiet=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cells(page):
    return {html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)}


def test_the_command_gives_the_same_bytes_from_a_copy_and_loads_no_framework(made, awkward_runs, tmp_path):
    shutil.copytree(awkward_runs, tmp_path / "moved")
    command = [sys.executable, "-X", "importtime", "-m", "acbench", "report", tmp_path / "moved"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert contents(tmp_path / "moved" / "report") == contents(made.folder)
    assert not re.search(r"\| +(keras|tensorflow|jax)$", done.stderr, re.MULTILINE)
    assert all(line.startswith("import time") for line in done.stderr.splitlines())
    assert "[b]x[/b]" in done.stdout and "-20.0 ± 0.7" in done.stdout and "…" not in done.stdout


def test_csv_defuses_formulas_and_keeps_negative_numbers(made):
    with (made.folder / "scores.csv").open(encoding="utf-8") as file:
        lines = {line["algorithm"]: line for line in csv.DictReader(file)}
    assert list(lines["'=1+1"])[:8] == [
        "algorithm",
        "env",
        "seeds",
        "steps",
        "mean",
        "std",
        "ci_low",
        "ci_high",
    ]
    assert (lines["'=1+1"]["mean"], lines["'=1+1"]["frames"]) == ("-18", "40000000")
    assert (lines["crashes"]["seeds"], lines["crashes"]["failed"]) == ("0", "1")


def test_labels_stay_text_in_markdown_and_html(made, awkward_labels):
    rendered = MarkdownIt().enable("table").render((made.folder / "scores.md").read_text(encoding="utf-8"))
    page = (made.folder / "index.html").read_text(encoding="utf-8")
    assert cells(rendered) >= set(awkward_labels)
    assert cells(page) >= {*awkward_labels, "NaN in <b>the loss</b>"}
    assert "<script" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "acbench train a2c pong --preset paper --seed 1 --steps 10000000" in page


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_labels_stay_text_in_figures(made, awkward_labels):
    text = subprocess.check_output(["pdftotext", made.folder / "curves-training.pdf", "-"], encoding="utf-8")
    assert all(label in text for label in [*awkward_labels, "SB3 logs A2C", "Frames"])


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX")
def test_latex_compiles(made, tmp_path):
    long = tables.scores(pd.concat([made.scores.assign(env="漢字 é")] * 20), "final")
    parts = [path.read_text(encoding="utf-8") for path in made.folder.glob("*.tex")] + [markup.as_latex(long)]
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *parts, r"\end{document}"]), encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, check=True)
    text = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], encoding="utf-8")
    assert "b & 50%" in text and "<script>alert(1)</script>" in text


def test_a_new_report_removes_only_its_own_stale_files(write_run, runs):
    swept = [
        write_run(error, measure="error", sweep={"step_size": size})
        for size, error in [(0.01, 1e-9), (0.1, 0), (1, 1e305), (10, "inf")]
    ]
    folder = report(runs, quiet=True).folder
    assert {"sweep-step_size.png", "sweep-step_size.pdf"} <= contents(folder).keys()
    (folder / "mine.png").write_text("mine")
    report(swept[0], folder, quiet=True)
    assert not list(folder.glob("sweep*")) and (folder / "mine.png").read_text() == "mine"


def test_runs_that_logged_nothing_still_make_a_report(write_run, runs, capsys):
    write_run(status="running")
    made = report([runs])
    assert made.scores["unfinished"].tolist() == [1] and made.aggregate.empty
    assert "1 unfinished run not counted" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["index.html", "scores.csv"])
def test_other_peoples_files_are_never_replaced(write_run, runs, tmp_path, name):
    write_run()
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / name).write_text("mine")
    with pytest.raises(InputError, match=f"would replace {name}"):
        report(runs, tmp_path / "paper")
    assert contents(tmp_path / "paper") == {name: b"mine"}


def test_bad_arguments_are_named(write_run, runs, tmp_path):
    run = write_run(1)
    (tmp_path / "empty").mkdir()
    for cause, arguments in {
        "is a run folder": {"folders": runs, "out": run},
        "is a file": {"folders": runs, "out": run / "run.json"},
        "does not exist": {"folders": tmp_path / "absent"},
        "no runs in": {"folders": [runs, tmp_path / "empty"]},
        "at least one": {"folders": []},
        "Did you mean 'best'": {"folders": runs, "score": "bets"},
    }.items():
        with pytest.raises(InputError, match=cause):
            report(**arguments)


def test_every_method_of_a_large_sweep_has_its_own_look(write_run, scored):
    for label in "ab":
        for rate in range(12):
            write_run(1, label=label, sweep={"rate": rate})
    looks = Looks([result.row for result in scored()])
    assert len({look["color"] for look in looks.of_method.values()}) == 24
    assert list(looks.legend(set(looks.of_method)))[:3] == ["a (rate=0)", "a (rate=6)", "a (rate=11)"]


def test_the_page_shows_the_notes_of_a_record(made):
    page = (made.folder / "index.html").read_text(encoding="utf-8")
    assert "Seed 0: A step was &lt;i&gt;assumed&lt;/i&gt;." in page
