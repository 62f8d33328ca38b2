import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ...core.errors import InputError
from ..options import PATH

_RECORD, _FORMAT = ".demo.json", 1
_NAMES = ("pet.nii.gz", "ct.nii.gz", "lesions.seg.nrrd", "features.csv", "lesions.html")
_OWN = (*_NAMES, "features.csv.provenance.json", "cohort")
_PATIENTS = 32


@click.command("demo", short_help="Make a PET/CT phantom and a small cohort, and analyse both.")
@click.option("-o", "--output", type=PATH, default="radiomics-gsp-demo", show_default=True, metavar="DIR")
@click.option("--cohort/--no-cohort", default=True, help="Also run a synthetic cohort through to its reports.")
def command(output: Path, cohort: bool) -> None:
    """Make a synthetic PET/CT with five lesions and measure them; then take a synthetic cohort to its reports."""
    with _own_files(output):
        files = _phantom(output) | (_cohort(output / "cohort") if cohort else {})
    click.echo(f"\nAll of it is synthetic. The files are in {output.absolute()}:")
    for name, meaning in files.items():
        click.echo(f"  {name:32}{meaning}")


def _phantom(folder: Path) -> dict[str, str]:
    from ...cohort.phantom import make_phantom
    from ...cohort.totals import totals
    from ...extraction import extract
    from ...io.writing import write_image, write_regions
    from ...report.lesion import write_lesion_report
    from ..summary import print_result

    phantom = make_phantom()
    pet, ct, lesions, table, page = (folder / name for name in _NAMES)
    write_image(phantom.pet, pet)
    write_image(phantom.ct, ct)
    write_regions(phantom.regions, phantom.pet, lesions)
    _show("extract", pet, lesions, "-o", table, "--report", page)
    result = extract(pet, lesions)
    result.save(table)
    print_result(result)
    burden = "Total MTV {total_mtv:.1f} ml, total TLG {total_tlg:.0f} g, Dmax {dmax:.0f} mm."
    click.echo(burden.format(**totals(phantom.pet, phantom.regions)))
    write_lesion_report(page, phantom.pet, phantom.regions, result)
    return {
        f"{pet.name}, {ct.name}": "the phantom",
        lesions.name: "its lesions",
        table.name: "their features",
        page.name: "their slices, meshes and wavelet maps",
    }


def _cohort(folder: Path) -> dict[str, str]:
    from ...cohort.phantom import write_cohort

    manifest, table = write_cohort(folder, _PATIENTS), folder / "features.csv"
    _run("batch", manifest, "--perturb", 1, "-o", table)
    _run("robustness", table, "-o", folder / "robustness")
    quickly = "--classifier", "lda", "--classifier", "svm-linear", "--repeats", 2
    _run("model", table, "--outcome", "outcome", *quickly, "-o", folder / "model")
    return {
        "cohort/manifest.csv": f"{_PATIENTS} patients at two simulated sites",
        "cohort/features.csv": "their features, as drawn and perturbed",
        "cohort/robustness/report.html": "which features survive the perturbation",
        "cohort/model/report.html": "how well the planted outcome is predicted",
    }


def _show(*words: object) -> None:
    click.secho(f"\n$ radiomics-gsp {' '.join(map(str, words))}", bold=True)


def _run(name: str, *arguments: object) -> None:
    """Run another command, as the user would."""
    from .. import main

    _show(name, *arguments)
    if code := main([name, *map(str, arguments)], standalone_mode=False):
        raise click.exceptions.Exit(code)


@contextmanager
def _own_files(folder: Path) -> Iterator[None]:
    """Let the demo replace only what it wrote itself and nobody has changed since."""
    from ...io.atomic import replacing

    try:
        record = json.loads((folder / _RECORD).read_bytes())
        written = dict(record["files"]) if record["demo_format"] == _FORMAT else {}
    except (OSError, ValueError, KeyError, TypeError):
        written = {}
    for name, digest in _digests(folder):
        if written.get(name) != digest:
            raise InputError(f"{folder / name} is not the demo's own, or was changed. Give another folder with -o.")
    try:
        yield
    finally:
        with replacing(folder / _RECORD) as scratch:
            scratch.write_text(json.dumps({"demo_format": _FORMAT, "files": dict(_digests(folder))}))


def _digests(folder: Path) -> Iterator[tuple[str, str]]:
    paths = (path for name in _OWN for path in (folder / name, *(folder / name).rglob("*")) if path.is_file())
    for path in paths:
        with path.open("rb") as file:
            yield path.relative_to(folder).as_posix(), hashlib.file_digest(file, "sha256").hexdigest()
