"""Writing files so that a crash, or a full disk, never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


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
