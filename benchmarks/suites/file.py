"""Reading a suite file. See docs/suites.md."""

import math
import random
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from acbench.benchmarks.suites.library import BUILT_IN
from acbench.benchmarks.training.plan import parse_seed
from acbench.models.settings import Positive, PositiveCount, parse_count
from acbench.wrappers.errors import InputError, choose, fold
from acbench.wrappers.names import ATARI_57


def parse_seeds(seeds: Any) -> Sequence[int]:
    """A count N means seeds 0 to N - 1. A list, or text with commas, gives the seeds themselves."""
    if isinstance(seeds, str) and "," in seeds:
        seeds = seeds.strip("[], ").split(",")
    listed = isinstance(seeds, list | tuple | range)
    chosen = [parse_seed(seed) for seed in seeds] if listed else range(parse_count(seeds))
    if not chosen:
        raise InputError(f"seeds takes a count of 1 or more, or a list such as [0, 1], not {seeds!r}.")
    if listed and len(set(chosen)) < len(chosen):
        raise InputError(f"A seed is given twice in {seeds!r}.")
    return chosen


def _parse_threads(threads: Any) -> int | str:
    if fold(str(threads)) == "auto":
        return "auto"
    if not re.fullmatch(r"[1-9]\d{0,3}", str(threads)):
        raise InputError(f'It takes a count of 1 or more, or "auto", not {threads!r}.')
    return int(threads)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise InputError(f"A table is needed here, not {table!r}.")
        spelled: dict[str, Any] = {}
        for key, value in table.items():
            if (name := choose("suite key", key, cls.model_fields)) in spelled:
                raise InputError(f"The key {name!r} is given twice.")
            spelled[name] = value
        return spelled


class Draws(_Table):
    """Values whose logarithms are uniform between two bounds, as in Mnih 2016."""

    log_uniform: tuple[Positive, Positive]
    draws: PositiveCount

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.log_uniform[0] >= self.log_uniform[1]:
            raise InputError("log_uniform takes a lower bound, and then a higher one.")
        return self

    def __len__(self) -> int:
        return self.draws

    def values(self, setting: str) -> list[float]:
        """They depend only on the setting's name and bounds, so more draws extend the same list."""
        stream = random.Random(setting)  # Python promises this stream for all its versions; NumPy does not
        low, high = map(math.log, self.log_uniform)
        drawn = (math.exp(low + (high - low) * stream.random()) for _ in range(self.draws))
        return list(dict.fromkeys(float(f"{value:.6g}") for value in drawn))


def _parse_axis(axis: Any) -> list[Any] | Draws:
    if isinstance(axis, dict):
        return Draws.model_validate(axis)
    if isinstance(axis, list) and axis:
        return axis
    raise InputError(f"A sweep takes a list, or {{ log_uniform = [LOW, HIGH], draws = N }}, not {axis!r}.")


class _Shared(_Table):
    """Keys that an entry takes from the top of the file, unless it has its own."""

    seeds: Annotated[Sequence[int], PlainValidator(parse_seeds)] = (0,)
    steps: PositiveCount | None = None
    threads: Annotated[int | Literal["auto"] | None, PlainValidator(_parse_threads)] = None
    gpu: bool = True


class Entry(_Shared):
    """One [[runs]] table."""

    algorithm: Names
    envs: Names
    preset: str | None = None
    label: str | None = None
    set: dict[str, Any] = {}
    sweep: dict[str, Annotated[list[Any] | Draws, PlainValidator(_parse_axis)]] = {}

    @field_validator("envs")
    @classmethod
    def _spell_out_games(cls, envs: list[str]) -> list[str]:
        return [name for env in envs for name in (ATARI_57 if fold(env) == "atari57" else [env])]

    @property
    def own_keys(self) -> frozenset[str]:
        """`steps` is also a setting, so an entry can give it in `set` or `sweep`."""
        settings = {fold(name) for name in (*self.set, *self.sweep)}
        return frozenset(self.model_fields_set | (settings & {"steps"}))

    @property
    def size(self) -> int:
        return math.prod(map(len, (self.algorithm, self.envs, self.seeds, *self.sweep.values())))


class Suite(_Shared):
    runs: Annotated[list[Entry], BeforeValidator(_listed)] = []
    figure: str | None = None
    """`module:function`, called with the output folder after the report. For built-in suites only."""

    def entries(self) -> list[Entry]:
        shared = self.model_fields_set & _Shared.model_fields.keys()
        return [
            entry.model_copy(update={key: getattr(self, key) for key in shared - entry.own_keys})
            for entry in self.runs
        ]


def read_suite(path: Path) -> Suite:
    try:
        suite = Suite.model_validate(_read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None
    if suite.figure and path.resolve().parent != BUILT_IN:
        raise InputError(f"{path}: only a built-in suite can have a figure. Remove that line.")
    if not suite.runs and not suite.figure:
        raise InputError(f"{path} has no runs. Add a [[runs]] table with an algorithm and envs.")
    return suite


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()
        unquoted = re.search(r"[=\[,]\s*(?!true|false)([A-Za-z“”]|[\d.]+[kKmMbB]\b)", line.lstrip("["))
        hint = ' Names, and counts such as "10M", need plain quotes.' if unquoted else ""
        raise InputError(f"{path} is not valid TOML: {error}, in {line[:80]!r}.{hint}") from None


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    place = re.sub(
        r"^runs\.(\d+)\.?",
        lambda match: f"[[runs]] {int(match[1]) + 1} ",
        ".".join(map(str, first["loc"])),
    ).strip()
    if first["type"] == "missing":
        return f"{place} is missing."
    if first["type"] == "value_error":
        reason = first["msg"].removeprefix("Value error, ")
    else:
        reason = f"{first['msg'].replace('Input should', 'It should')}; it is {first['input']!r}."
    return f"{place}: {reason}" if place else reason
