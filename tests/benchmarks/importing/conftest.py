import csv
from itertools import count
from types import SimpleNamespace

import pytest

from acbench.benchmarks.importing.run import import_run
from acbench.benchmarks.records import RunRecord


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    return folder


@pytest.fixture
def write(logs):
    def write(text, name="log.csv"):
        (logs / name).write_bytes(text.encode())
        return logs / name

    return write


@pytest.fixture
def imported(tmp_path):
    """Imports a log into a fresh folder, and reads back what was written."""
    numbers = count()

    def imported(path, env="Hopper-v1", **options):
        out = tmp_path / "runs" / str(next(numbers))
        record = import_run(path, algorithm="ppo", env=env, out=out, **options)
        assert RunRecord.read(out) == record
        return SimpleNamespace(
            record=record,
            notes=" ".join(record.notes),
            episodes=_rows(out / "episodes.csv", ["step", "score", "length", "seconds"]),
            evaluations=_rows(out / "evaluations.csv", ["step", "score", "length"]),
        )

    return imported


def _rows(path, expected_header):
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == expected_header
    return [tuple(float(cell) if cell else None for cell in row) for row in rows]
