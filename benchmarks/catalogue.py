"""`acbench.catalogue`: what there is to run, and each algorithm's settings. No framework is loaded."""

import inspect
import json
import shutil
import textwrap
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic.fields import FieldInfo

from acbench.benchmarks.suites.library import built_in_suites, description
from acbench.models.agent import Agent, Presets
from acbench.models.registry import algorithms, find_algorithm
from acbench.wrappers.errors import InputError
from acbench.wrappers.names import ATARI_57, atari_games
from acbench.wrappers.spaces import Spaces

_VECTOR, _SCREENS = Box(-1, 1, (4,)), Box(0, 255, (4, 84, 84), np.uint8)
_KINDS_OF_TASK = {
    "discrete": Spaces(_VECTOR, Discrete(2)),
    "continuous": Spaces(_VECTOR, Box(-1, 1, (1,))),
    "Atari": Spaces(_SCREENS, Discrete(18), atari=True, planes_first=True),
    "continuous pixels": Spaces(Box(0, 255, (9, 64, 64), np.uint8), Box(-1, 1, (1,)), planes_first=True),
    "tabular": Spaces(Discrete(4), Discrete(2)),
}


def catalogue(algorithm: str | None = None) -> str:
    """The text of `acbench list`: algorithms, suites and tasks, or one algorithm's settings and presets."""
    sections = _overview() if algorithm is None else _details(find_algorithm(algorithm))
    return "\n\n".join(f"{title}\n{body}" for title, body in sections.items())


def _overview() -> dict[str, str]:
    ours = [name for name, spec in gymnasium.registry.items() if spec.namespace == "acbench"]
    return {
        "Algorithms (`acbench list ALGORITHM` gives the settings)": _table(
            (name, f"{_summary(agent_class)}\npresets: {', '.join(_preset_names(agent_class))}")
            for name, agent_class in algorithms().items()
        ),
        "Suites": _table((name, description(path)) for name, path in built_in_suites().items()),
        "Tasks": _table(
            [
                ("Atari-57", ", ".join(ATARI_57)),
                ("more games", ", ".join(sorted(set(atari_games().values()) - set(ATARI_57)))),
                ("from papers", ", ".join(ours)),
                ("Gymnasium", "any id, such as CartPole-v1 or HalfCheetah-v5; yours as module:Id"),
            ]
        ),
    }


def _details(agent_class: type[Agent]) -> dict[str, str]:
    fields = agent_class.Settings.model_fields
    return {
        agent_class.name: _table([("about", _summary(agent_class))]),
        "Settings, with their defaults (`--set KEY=VALUE`)": _table(
            (f"{name}={_typed(field.get_default(call_default_factory=True))}", _help(field))
            for name, field in sorted(fields.items())
        ),
        "Presets, with what they change on each kind of task (`--preset NAME`)": _table(
            (name, _changes(agent_class, name)) for name in _preset_names(agent_class)
        ),
    }


def _presets_by_kind(agent_class: type[Agent]) -> dict[str, Presets]:
    found = {}
    for kind, spaces in _KINDS_OF_TASK.items():
        if spaces.action_kind in agent_class.action_kinds:
            try:
                found[kind] = agent_class.presets(spaces)
            except InputError:  # it does not take this kind of task
                continue
    return found


def _preset_names(agent_class: type[Agent]) -> list[str]:
    return list(dict.fromkeys(name for presets in _presets_by_kind(agent_class).values() for name in presets))


def _changes(agent_class: type[Agent], preset: str) -> str:
    """A line for each set of changes, after the kinds of task that share it."""
    kinds: dict[str, list[str]] = {}
    for kind, presets in _presets_by_kind(agent_class).items():
        if preset in presets:
            changes = " ".join(f"{name}={_typed(value)}" for name, value in sorted(presets[preset].items()))
            kinds.setdefault(changes or "the defaults", []).append(kind)
    return "\n".join(
        f"{', '.join(names)}: {changes}" if len(kinds) > 1 else changes for changes, names in kinds.items()
    )


def _summary(agent_class: type[Agent]) -> str:
    return inspect.cleandoc(agent_class.__doc__ or "").partition("\n")[0]


def _help(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        text += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
    return text


def _typed(value: Any) -> str:
    """As `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def _table(rows: Iterable[tuple[str, str]]) -> str:
    listed = list(rows)
    left = max((len(name) for name, _ in listed), default=0)
    right = max(shutil.get_terminal_size((110, 24)).columns - left - 4, 40)
    lines = []
    for name, text in listed:
        wrapped = [
            line for part in text.splitlines() for line in textwrap.wrap(part, right, break_on_hyphens=False)
        ]
        for number, line in enumerate(wrapped or [""]):
            lines.append(f"  {'' if number else name:<{left}}  {line}".rstrip())
    return "\n".join(lines)
