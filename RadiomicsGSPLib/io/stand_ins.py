"""Temporary stand-ins for files that ITK would misread, or could not open.

On Windows, ITK opens only ASCII paths unless the locale is UTF-8. Elsewhere, a path that is not UTF-8 ends the process.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError
from .headers import data_files, time_as_list, with_data_files


@contextmanager
def readable_by_itk(path: Path, header: bytes = b"") -> Iterator[Path]:
    """The file itself if ITK can read it. ``header`` is that of a NRRD or MetaImage file."""
    changed, detached = time_as_list(header), data_files(path, header)
    if changed == header and all(str(file.absolute()).isascii() for file in (path, *detached)):
        yield path
        return
    with folder_for_itk() as folder:
        stand_in = Path(folder, f"volume{path.suffix.lower()}")
        if detached:
            names = [f"data{number}" for number in range(len(detached))]
            for name, file in zip(names, detached, strict=True):
                _link(file, Path(folder, name))
            stand_in.write_bytes(with_data_files(changed, names))
        elif changed == header:
            _link(path, stand_in)
        else:
            with path.open("rb") as source, stand_in.open("wb") as target:
                source.seek(len(header))
                target.write(changed)
                shutil.copyfileobj(source, target)
        yield stand_in


def folder_for_itk() -> tempfile.TemporaryDirectory[str]:
    """The usual temporary folder has the user's name in it on Windows."""
    others = (os.environ.get("PROGRAMDATA", ""), os.environ.get("PUBLIC", ""), "/tmp")
    for folder in (tempfile.gettempdir(), *others):
        if folder.isascii() and os.path.isdir(folder) and os.access(folder, os.W_OK):
            return tempfile.TemporaryDirectory(dir=folder)
    raise InputError(
        "SimpleITK needs a temporary copy, but cannot open the letters in the temporary folder's path. Set the "
        "environment variable TEMP to a folder whose path is in ASCII.",
        code="no_ascii_folder",
    )


def _link(file: Path, link: Path) -> None:
    target = file.resolve(strict=True)
    try:
        link.symlink_to(target)
    except OSError:  # Windows allows few users to make links
        shutil.copyfile(target, link)
