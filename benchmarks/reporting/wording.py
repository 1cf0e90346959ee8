"""Numbers and names as people read them."""

import json
import math
from typing import Any

MISSING = "n/a"


def number(value: float, like: float | None = None) -> str:
    """About four significant figures; `like` lends its decimals, so a mean and its spread line up."""
    if not math.isfinite(value):
        return MISSING
    size = abs(like or value)
    if size and not 1e-2 <= size < 1e7:
        return f"{value:.2e}"
    return f"{value:z,.{sum(size < limit for limit in (1, 10, 1000))}f}"


def spread(mean: float, deviation: float) -> str:
    return number(mean) + (f" ± {number(deviation, mean)}" if math.isfinite(deviation) else "")


def interval(low: float, high: float) -> str:
    size = max(abs(low), abs(high))
    return f"[{number(low, size)}, {number(high, size)}]" if math.isfinite(low) else ""


def count(value: float) -> str:
    """40M, 250k, 512."""
    if math.isnan(value):
        return ""
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:g}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    unit, size = time_unit(seconds)
    return f"{seconds / size:.1f} {unit}"


def time_unit(seconds: float) -> tuple[str, int]:
    return ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def literal(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True)


def one_line(text: str) -> str:
    """Without line breaks and control characters, which no table or terminal shows as text."""
    return "".join(character if character.isprintable() else " " for character in text)
