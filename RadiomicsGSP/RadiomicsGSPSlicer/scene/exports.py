"""What leaves Slicer: tables, reports and settings. They name no patient and no file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.core.notes import flag_codes, joined
from RadiomicsGSPLib.io.outputs import Files, Writer

from . import origins, patients, storage
from .computing import Progress
from .results import Results, with_new_name
from .space import Node

if TYPE_CHECKING:
    from RadiomicsGSPLib.core.settings import Settings


@dataclass(frozen=True)
class Output:
    """Files that are ready to be written together. It does not touch the scene, so a thread may write it."""

    kind: str
    """Only an unchanged output of the same kind is replaced without ``overwrite``."""
    paths: list[Path]
    contents: Callable[[], Files]
    inputs: list[Path]

    def in_the_way(self) -> list[Path]:
        """The files that the user must agree to replace. It raises for those that can never be written."""
        Writer(self.kind, True, self.inputs).check(*self.paths)
        return [path for path in self.paths if path.exists()]

    def write(self, progress: Progress | None = None, *, overwrite: bool = False) -> None:
        writer = Writer(self.kind, overwrite, self.inputs)
        writer.check(*self.paths)
        files = self.contents()
        if progress:
            progress(1, 1)  # after Cancel, this raises
        writer.write(files)


def table(path: str | Path, results: Results, inputs: list[Path]) -> Output:
    from RadiomicsGSPLib.io.tables import table_files, table_paths

    def contents() -> Files:
        return table_files(path, results.columns, results.rows, results.provenance)

    return Output("Slicer's export", table_paths(path, len(results.columns)), contents, inputs)


def report(
    path: str | Path, results: Results, image: Image, regions: Sequence[Region], ct: Image | None, inputs: list[Path]
) -> Output:
    def contents() -> Files:
        from RadiomicsGSPLib.extraction import Result
        from RadiomicsGSPLib.extraction.measuring import Measurement
        from RadiomicsGSPLib.report.lesion import lesion_page

        ids = list(dict.fromkeys(results.segment_ids))
        measurements = [
            Measurement(row.identity, ids.index(row.segment_id), notes=row.notes, undefined=row.undefined)
            for row in results.facts
        ]
        described, uncertainty = results.provenance["image"], results.provenance.get("uncertainty")
        result = Result(
            results.columns, results.rows, results.settings, described, {}, measurements, uncertainty=uncertainty
        )
        return [(Path(path), lesion_page(image, regions, result, ct))]

    return Output("Slicer's report", [Path(path)], contents, inputs)


def settings_file(path: str | Path, settings: "Settings", inputs: list[Path]) -> Output:
    return Output("Slicer's settings", [Path(path)], lambda: [(Path(path), settings.to_yaml().encode())], inputs)


def shareable(results: Results, segmentation: Node, volumes: Iterable[Node], patient: str) -> Results:
    """The results with keyed pseudonyms, with safe names for the segments, and flagged if they are outdated."""
    names = safe_names([each.identity.segment for each in results.facts], segmentation, volumes)
    rows, facts, outdated = [], [], results.outdated_flags
    for row, known in zip(results.rows, results.facts, strict=True):
        old = known.identity
        identity = replace(old, segment=names[old.segment])
        text = joined([*known.notes, *outdated], shared=True)
        text = with_new_name(text, old, identity)
        flags = flag_codes([*known.notes, *outdated])
        rows.append({"patient": patient} | row | {"segment": identity.label, "flags": flags, "notes": text})
        facts.append(replace(known, identity=identity))
    columns = ["patient", *results.columns]
    if outdated and "flags" not in columns:
        columns.insert(columns.index("notes"), "flags")
    image = results.provenance["image"] | origins.keyed(results.unkeyed)
    return Results(columns, rows, facts, results.provenance | {"image": image}, {})


def safe_names(names: list[str], segmentation: Node, volumes: Iterable[Node]) -> dict[str, str]:
    """A file's name becomes ``Segment_1``, as on the command line, and the patient's name and ID become ``x``."""
    from_files, images = _names_from_files(segmentation), list(volumes)
    safe, taken = dict[str, str](), set(names)
    for name in dict.fromkeys(names):
        new = name
        for volume in images:
            new = patients.without_names(volume, new)
        if (new != name and new in taken) or any(f"{name} ".startswith(f"{each} ") for each in from_files):
            numbered = (f"Segment_{number}" for number in range(1, 2 * len(names) + 1))
            new = next(free for free in numbered if free not in taken)
        safe[name] = new
        taken.add(new)
    return safe


def _names_from_files(segmentation: Node) -> set[str]:
    """Slicer names a node after its file, and the only segment of a label map or a mesh after that node."""
    labelmaps = storage.nodes_of(segmentation.GetScene(), "vtkMRMLLabelMapVolumeNode")
    names = {node.GetName() for node in labelmaps if node.GetStorageNode()}
    name, stored = segmentation.GetName(), segmentation.GetStorageNode()
    if name.endswith("-segmentation"):  # converted in the Data module
        names.add(name.removesuffix("-segmentation"))
    elif stored and not (stored.GetFileName() or ".seg.nrrd").lower().endswith(".seg.nrrd"):
        names.add(name)
    return names
