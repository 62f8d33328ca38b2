"""Files that are either whole or as they were."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending; once written without error, it takes the place of ``path``."""
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def refuse_overwriting(output: str | Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of the inputs under any name. None stands for an option that was not given."""
    if output and os.path.exists(output):
        for given in inputs:
            if given and os.path.exists(given) and os.path.samefile(given, output):
                raise InputError(f"{output} is one of the inputs, and would be overwritten. Give another name.")
