"""Checkpoints: a tree of arrays and JSON values in one .npz file, with no pickle.

The file appears by an atomic rename, and zip's checksums expose any later damage. The two latest are kept.
"""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from acbench.benchmarks.files import PARTIAL_PREFIX, replacing

_TREE = "tree"
_ARRAY = "__array__"


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, step: int, state: dict[str, Any], keep: int = 2) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(array: np.ndarray | np.generic) -> dict[str, Any]:
            arrays[name := f"array{len(arrays)}"] = array
            return {_ARRAY: name, "scalar": isinstance(array, np.generic)}

        tree = json.dumps(state, default=set_aside).encode()
        self._folder.mkdir(exist_ok=True)
        for leftover in self._folder.glob(f"{PARTIAL_PREFIX}*"):
            leftover.unlink()
        path = self._folder / f"{step:016d}.npz"
        with replacing(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays, **{_TREE: np.frombuffer(tree, np.uint8)})
        # Any from a later step are ones that could not be read.
        kept = [other for other in self.paths() if other <= path][:keep]
        for other in set(self.paths()) - set(kept):
            other.unlink()

    def paths(self) -> list[Path]:
        """The latest first."""
        return sorted(self._folder.glob("[0-9]*.npz"), reverse=True)

    def intact(self) -> Iterator[dict[str, Any]]:
        """The state in each checkpoint that can still be read, the latest first."""
        for path in self.paths():
            try:
                state = _load(path)
            except (zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError, RuntimeError):
                continue
            yield state


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:

        def put_back(node: dict[str, Any]) -> Any:
            if _ARRAY not in node:
                return node
            return arrays[node[_ARRAY]][()] if node["scalar"] else arrays[node[_ARRAY]]

        return json.loads(arrays[_TREE].tobytes(), object_hook=put_back)
