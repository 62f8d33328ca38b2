"""A package whose names are imported on first use."""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path


def names_from_stub(package: str, file: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The ``__getattr__`` and ``__dir__`` of a package. Its ``__init__.pyi`` lists the names, as relative imports."""

    @cache
    def homes() -> dict[str, str]:
        stub = ast.parse(Path(file).with_suffix(".pyi").read_bytes())
        imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
        return {alias.name: f"{package}.{line.module}" for line in imports for alias in line.names}

    def names() -> list[str]:
        return sorted(homes())

    def find(name: str) -> object:
        if name == "__all__":
            return names()
        if name not in homes():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes()[name]), name)

    return find, names
