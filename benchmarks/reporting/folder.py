"""Writing a report folder, and touching only the files that an earlier report wrote."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from acbench.benchmarks.files import replacing
from acbench.benchmarks.records import RECORD
from acbench.wrappers.errors import InputError

MANIFEST = ".acbench-report"


def check_destination(folder: Path, names: Iterable[str] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write the report to {folder}: it is a file. Choose a folder with --out.")
    if (folder / RECORD).exists():
        raise InputError(
            f"Cannot write the report to {folder}: it is a run folder. Choose another with --out."
        )
    if foreign := sorted(name for name in set(names) - _own_files(folder) if (folder / name).exists()):
        raise InputError(
            f"Cannot write the report to {folder}: it would replace {', '.join(foreign)}, "
            "which no earlier report wrote. Choose another folder with --out."
        )


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    check_destination(folder, files)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in _own_files(folder) - files.keys():
        (folder / stale).unlink()
    # The manifest goes first, so that the files of an interrupted report are still known to be ours.
    manifest = "".join(f"{name}\n" for name in sorted(files)).encode()
    for name, content in {MANIFEST: manifest, **files}.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)


def _own_files(folder: Path) -> set[str]:
    if not (folder / MANIFEST).is_file():
        return set()
    listed = (folder / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    return {path.name for path in folder.iterdir() if path.is_file()} & set(listed)
