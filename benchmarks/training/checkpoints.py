"""Checkpoints: a tree of arrays and JSON values in one .npz file, with no pickle.

The file appears by an atomic rename, and zip's checksums expose any later damage. The two latest are kept.
"""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from acbench.benchmarks.files import PARTIAL_PREFIX, replacing

State = dict[str, Any]

_TREE = "tree"
_ARRAY = "__array__"
_PAIRS = "__pairs__"
# What zipfile raises depends on which of its fields was hit.
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, OSError)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, step: int, state: State, keep: int = 2) -> None:
        arrays: dict[str, Any] = {}
        tree = json.dumps(_encode(state, arrays)).encode()
        self._folder.mkdir(exist_ok=True)
        for leftover in self._folder.glob(f"{PARTIAL_PREFIX}*"):
            leftover.unlink()
        with replacing(self._folder / f"{step:016d}.npz") as scratch:
            np.savez(scratch, allow_pickle=False, **arrays, **{_TREE: np.frombuffer(tree, np.uint8)})
        for older in self.paths()[keep:]:
            older.unlink()

    def paths(self) -> list[Path]:
        """The latest first."""
        return sorted(self._folder.glob("[0-9]*.npz"), reverse=True)


def load(path: Path) -> State | None:
    """The state in a checkpoint, or None if the file is damaged."""
    if not is_sound_zip(path):  # NumPy would trust a damaged header, and stop reading short of the checksum
        return None
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return json.loads(arrays[_TREE].tobytes(), object_hook=lambda node: _decode(node, arrays))
    except KeyError:  # the list of contents has no checksum
        return None


def is_sound_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:  # a file that we may not open is not damaged
        try:
            return zipfile.ZipFile(file).testzip() is None
        except _DAMAGE:
            return False


def _encode(node: Any, arrays: dict[str, Any]) -> Any:
    """A tree that JSON can hold; its arrays are moved to `arrays`."""
    if isinstance(node, np.ndarray | np.generic):
        arrays[name := f"array{len(arrays)}"] = node
        return {_ARRAY: name, "scalar": isinstance(node, np.generic)}
    if isinstance(node, list | tuple):
        return [_encode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if all(isinstance(key, str) for key in node):
        return {key: _encode(item, arrays) for key, item in node.items()}
    return {_PAIRS: _encode(list(node.items()), arrays)}  # JSON would turn a table's keys into strings


def _decode(node: dict[str, Any], arrays: Any) -> Any:
    if _ARRAY in node:
        return arrays[node[_ARRAY]][()] if node["scalar"] else arrays[node[_ARRAY]]
    return {_hashable(key): item for key, item in node[_PAIRS]} if _PAIRS in node else node


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
