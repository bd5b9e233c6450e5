"""Changing a model file without losing another process's change."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from hwmwc.model.storage import load_model
from hwmwc.model.trained import Model


@contextmanager
def locked_model(path: Path) -> Iterator[Model]:
    """Load a model. Other callers wait until the block, which should save it, has ended."""
    target = path.resolve()
    if not target.is_file():
        raise OSError(f"{path}: cannot read the model: no such file")
    # Saving replaces the model file, so the lock needs a file of its own.
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield load_model(path)
