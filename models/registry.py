"""Algorithms by name: ours, found by their files, and those that users register."""

import pkgutil
from functools import cache
from importlib import import_module

from acbench.models.agent import Agent
from acbench.wrappers.errors import InputError, choose

_registered: dict[str, type[Agent]] = {}


def register[AgentClassT: type[Agent]](agent_class: AgentClassT) -> AgentClassT:
    """A class decorator that makes an algorithm available under its `name`."""
    if not agent_class.__module__.startswith("acbench."):
        taken = algorithms().get(agent_class.name)
        if taken and taken.__module__.startswith("acbench."):
            raise InputError(f"{agent_class.name!r} is a built-in algorithm; give yours another `name`.")
    _registered[agent_class.name] = agent_class
    return agent_class


@cache
def _import_built_ins() -> None:
    for package in ("acbench.models.algorithms", "acbench.models.linear"):
        for module in pkgutil.iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")


def algorithms() -> dict[str, type[Agent]]:
    _import_built_ins()
    return dict(sorted(_registered.items()))


def find_algorithm(name: str) -> type[Agent]:
    """Resolves a name. `module:name` first imports the module that registers it."""
    module, _, name = name.strip().rpartition(":")
    if module:
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"Cannot import {module!r} for the algorithm {name!r}: {error}") from error
    known = algorithms()
    return known[choose("algorithm", name, known)]
