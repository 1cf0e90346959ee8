"""Rebuilds every published report from its records: `python results/publish.py`.

`python results/publish.py NAME FOLDER` first copies in the small records of the runs under FOLDER.
"""

import gzip
import pkgutil
import shutil
import sys
from pathlib import Path

import acbench
from acbench.benchmarks import records
from acbench.benchmarks.suites.file import read_suite
from acbench.benchmarks.suites.library import built_in_suites

RESULTS = Path(__file__).parent


def published() -> list[Path]:
    return sorted(folder for folder in RESULTS.iterdir() if any(folder.rglob(records.RECORD)))


def add(name: str, source: Path) -> None:
    for record in source.rglob(records.RECORD):
        target = RESULTS / name / record.parent.relative_to(source)
        target.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(record, target / records.RECORD)
        for table in (records.EPISODES, records.EVALUATIONS):
            packed = gzip.compress(record.with_name(table).read_bytes(), mtime=0)
            (target / f"{table}.gz").write_bytes(packed)


def rebuild(folder: Path) -> None:
    acbench.report(folder)
    suite = built_in_suites().get(folder.name)
    if suite and (figure := read_suite(suite).figure):
        pkgutil.resolve_name(figure)(folder)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            for folder in published():
                rebuild(folder)
        case [name, source] if any(Path(source).rglob(records.RECORD)):
            add(name, Path(source))
            rebuild(RESULTS / name)
        case [_, source]:
            sys.exit(f"There are no runs under {source}.")
        case _:
            sys.exit(__doc__)
