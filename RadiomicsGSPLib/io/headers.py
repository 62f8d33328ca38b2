"""What ITK overlooks in the text headers of NRRD and MetaImage."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError

_MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "m": 1e3, "um": 1e-3, "µm": 1e-3, "μm": 1e-3, "nm": 1e-6}
_MILLIMETRES |= {"millimeter": 1, "centimeter": 10, "meter": 1e3, "micrometer": 1e-3, "micron": 1e-3}


def text_header(path: Path) -> bytes:
    """Up to NRRD's blank line or MetaImage's last field."""
    with path.open("rb") as stream:
        start = stream.read(1 << 20)
    end = re.search(rb"\n\r?\n" if start.startswith(b"NRRD") else rb"ElementDataFile.*\n", start)
    return start[: end.end()] if end else start


def field(header: bytes, names: str) -> str:
    """The value of the first field whose name matches the pattern ``names``, or nothing."""
    match = re.search(rb"^(?:%b) *[:=] *(.*?)\s*?$" % names.encode(), header, re.M | re.I)
    return os.fsdecode(match[1]) if match else ""


def millimetres(header: bytes, rank: int) -> float:
    """Per unit of length. ITK takes any unit for mm, and gives 1 mm to any of the ``rank`` axes without a size."""
    sizes = field(header, "space directions") or field(header, "spacings|ElementSpacing|ElementSize")
    if len(re.findall(r"\S*\d\S*", sizes)) < min(rank, 3):
        raise InputError("Its header has no voxel size. Save it with one, or pass the array and its spacing in Python.")
    units = re.findall(r'"(.*?)"', field(header, "space units") or field(header, "units"))
    kinds = ["space"] * 3 if field(header, "space units") else field(header, "kinds").split() or ["space"] * 3
    lengths = [unit for unit, kind in zip(units, kinds, strict=False) if kind in ("space", "domain")][:3]
    scales = {_MILLIMETRES.get(re.sub(r"(?<=...)s$", "", unit.lower()).replace("tre", "ter"), 0) for unit in lengths}
    if len(scales) > 1 or 0 in scales:
        raise InputError(f"Its axes are measured in {', '.join(lengths)}. Save it in mm.")
    return max(scales, default=1)


@contextmanager
def time_as_list(path: Path, header: bytes) -> Iterator[Path]:
    """ITK takes a NRRD's time axis for one of space, so it gets a copy in which that axis is a list."""
    kinds, directions = field(header, "kinds"), field(header, "space directions")
    if "time" not in kinds or (directions and "none" not in directions):
        yield path
        return
    changed = header.replace(kinds.encode(), kinds.replace("time", "list").encode(), 1)
    if data := field(header, "data ?file"):
        absolute = b"data file: " + os.fsencode(path.absolute().parent / data)
        changed = re.sub(rb"(?m)^data ?file:.*", lambda _: absolute, changed)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "frames.nrrd")
        with path.open("rb") as source, copy.open("wb") as target:
            source.seek(len(header))
            target.write(changed)
            shutil.copyfileobj(source, target)
        yield copy
