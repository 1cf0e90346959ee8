"""Writing files so that a crash, or a full disk, never leaves half of one."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"
_LONGEST_PART = 80


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` once the block has written all of it."""
    scratch = path.with_name(PARTIAL_PREFIX + path.name)
    try:
        yield scratch
        _flush_to_disk(scratch)
        scratch.replace(path)
        _flush_to_disk(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def _flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def path_part(name: str) -> str:
    """A folder name for any text. It never leads elsewhere, and different texts get different names."""
    safe = re.sub(r"[^A-Za-z0-9_.=+,-]+", "_", name).strip("._-")[:_LONGEST_PART]
    return safe if safe == name and safe else f"{safe or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
