"""The published tables are what their records give."""

from pathlib import Path

import pandas as pd
import pytest

import acbench

RESULTS = Path(__file__).parents[1] / "results"
PUBLISHED = sorted({RESULTS / record.relative_to(RESULTS).parts[0] for record in RESULTS.rglob("run.json")})


def test_there_are_results_and_they_are_small():
    assert PUBLISHED
    assert sum(path.stat().st_size for path in RESULTS.rglob("*") if path.is_file()) < 25e6


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_tables_agree_with_records(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("acbench.benchmarks.reporting.report._draw", lambda *_: [])  # slow, and not compared
    acbench.report(folder, tmp_path, quiet=True)
    for table in tmp_path.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(table), pd.read_csv(folder / "report" / table.name))
    for table in [*tmp_path.glob("*.md"), *tmp_path.glob("*.tex")]:
        assert table.read_bytes() == (folder / "report" / table.name).read_bytes()
