"""The built-in suites: every TOML file in `builtin`, described by its first comment line."""

from pathlib import Path

from acbench.wrappers.errors import InputError, choose, unknown

BUILT_IN = Path(__file__).resolve().parent / "builtin"


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"), key=lambda path: path.stem)}


def description(path: Path) -> str:
    comments = (line for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("#"))
    return next(comments, "").lstrip("# ")


def find_suite(suite: str | Path) -> Path:
    """The file that `suite` names: a path, or else a built-in suite."""
    path = Path(suite).expanduser()
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        if neighbours := [str(other) for other in path.parent.glob("*.toml") if other.is_file()]:
            raise unknown("suite file", str(path), neighbours)
        raise InputError(f"There is no suite file {path}.")
    suites = built_in_suites()
    return suites[choose("suite", str(suite), suites)]
