"""Saving and restoring whatever an agent holds, so that no algorithm needs checkpoint code."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel

from acbench.wrappers.spaces import Spaces


class Stateful:
    """An object whose attributes are its state.

    Numbers, strings, arrays, lists and dicts of them, random generators, Keras layers and optimisers, and
    other Stateful objects are saved. Functions and settings are constant. Anything else is an error, unless
    `transient` names it.
    """

    transient: ClassVar[tuple[str, ...]] = ()

    def snapshot(self) -> dict[str, Any]:
        """A tree of arrays and JSON values. It shares memory with this object."""
        return {
            name: _snapshot(value, f"{type(self).__name__}.{name}")
            for name, value in vars(self).items()
            if name not in self.transient and not _is_constant(value)
        }

    def restore(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            setattr(self, name, _restored(getattr(self, name, None), value))


def _is_keras(value: Any) -> bool:
    return hasattr(value, "variables")


def _is_constant(value: Any) -> bool:
    if isinstance(value, Stateful) or _is_keras(value):
        return False
    return callable(value) or isinstance(value, BaseModel | Spaces)


def _snapshot(value: Any, where: str) -> Any:
    if isinstance(value, Stateful):
        return value.snapshot()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if _is_keras(value):
        return [np.asarray(variable.value).copy() for variable in value.variables]
    if isinstance(value, list | tuple):
        return [_snapshot(item, where) for item in value]
    if isinstance(value, dict):
        return {key: _snapshot(item, where) for key, item in value.items()}
    if value is None or isinstance(value, np.ndarray | np.generic | int | float | str):
        return value
    raise TypeError(f"{where} holds a {type(value).__name__}, which cannot be saved. Name it in `transient`.")


def _restored(current: Any, saved: Any) -> Any:
    if isinstance(current, Stateful):
        current.restore(saved)
    elif isinstance(current, np.random.Generator):
        current.bit_generator.state = saved
    elif _is_keras(current):
        for variable, array in zip(current.variables, saved, strict=True):
            variable.assign(array.astype(variable.dtype))
    elif isinstance(current, list | tuple) and isinstance(saved, list) and len(current) == len(saved):
        items = [_restored(*pair) for pair in zip(current, saved, strict=True)]
        return getattr(current, "_make", type(current))(items)
    elif isinstance(current, dict) and isinstance(saved, dict):
        return {key: _restored(current.get(key), item) for key, item in saved.items()}
    else:
        return saved
    return current
