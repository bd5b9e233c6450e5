"""Putting an export into a folder that may hold an earlier one, and the user's own files."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from hwmwc.fpga.export.contents import banner, export_files
from hwmwc.layout import Layout
from hwmwc.model.trained import Model


def export(model: Model, layout: Layout, folder: Path, name: str) -> list[Path]:
    """Write the files, whose names all start with `name`, and return their paths.

    Nothing is replaced until every file has been written, and then only an earlier export's files.
    """
    if folder.exists() and not folder.is_dir():
        raise OSError(f"{folder}: is a file; name a folder to export into")
    files = export_files(model, layout, name)
    paths = [folder / file for file in files]
    _check_replaceable(paths, folder / f"{name}.v", name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", suffix=".partial", dir=folder) as staging:
            for file, data in files.items():
                with Path(staging, file).open("wb") as stream:
                    stream.write(data)
                    stream.flush()
                    os.fsync(stream.fileno())
            for file in files:
                Path(staging, file).replace(folder / file)
    except OSError as error:
        raise OSError(f"{folder}: cannot write: {error.strerror or error}") from error
    return paths


def _check_replaceable(paths: list[Path], core: Path, name: str) -> None:
    exported_before = core.is_file() and core.read_bytes().startswith(banner(name).encode())
    for path in filter(Path.exists, paths):
        if not exported_before or not path.is_file():
            raise OSError(
                f"{path}: is not part of an earlier export, so it is not replaced; "
                "move it, or choose another name or folder"
            )
