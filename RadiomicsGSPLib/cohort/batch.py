"""A manifest in, one table out."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ..core.errors import InputError, SettingsError
from ..core.settings import Settings
from ..core.settings.model import Overrides, Source
from ..extraction.result import describe_run
from ..features.catalogue import plan
from ..io.atomic import refuse_overwriting
from ..io.options import DEFAULTS, ReadOptions
from ..io.tables import check_table_path, write_table
from .assembly import Assembly, relative
from .journal import open_journal
from .manifest import Scan, read_manifest
from .measuring import measure
from .recipe import Recipe
from .records import Outcome, Record, failed_row
from .workers import run_all

if TYPE_CHECKING:
    import pandas

_CRASHED = "The worker process died twice on this scan: it crashed, or ran out of memory."


class Failure(NamedTuple):
    line: int
    """In the manifest."""
    patient: str
    segment: str
    reason: str


@dataclass(frozen=True)
class Summary:
    """What a batch wrote."""

    path: Path
    settings: Settings
    rows: int
    computed: int
    """Scans measured in this run."""
    reused: int
    """Scans finished by an earlier run."""
    failures: list[Failure]

    def to_dataframe(self) -> "pandas.DataFrame":
        """The table, with every digit. Results are floats; the manifest's columns are text."""
        import pandas

        from ..io.tables import read_table

        table = read_table(self.path)
        first = table.columns.index("perturbation" if "perturbation" in table.columns else "segment")
        numeric = set(table.columns[first:]) - {"segment", "status", "notes", "settings_hash", "unit", "scanner"}
        return pandas.DataFrame({c: table.numbers(c) if c in numeric else table.texts(c) for c in table.columns})


def batch(
    manifest: str | Path,
    output: str | Path,
    preset: str | None = None,
    settings: Source = None,
    *,
    overrides: Overrides = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    perturb: int = 0,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
    progress: Callable[[int, int], None] = lambda done, total: None,
    warn: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Measure every line of a manifest and write one table, in manifest order. A failed case is a row with its reason.

    Called again, it computes only the scans that are missing or changed. ``jobs`` is the number of processes, by
    default one for each core; with the address of a Dask ``scheduler``, it limits the scans in flight.
    ``warn`` hears of missing files before any work starts. ``progress(done, total)`` counts scans, and may raise to
    stop the run.
    """
    if jobs is not None and jobs < 1:
        raise SettingsError(f"jobs must be 1 or more, not {jobs}. Leave it out to use all cores.")
    recipe = Recipe.resolve(preset, settings, overrides, perturb, seed)
    cases = read_manifest(manifest, reading)
    output = check_table_path(output, len(plan(recipe.possible[0]).columns) + len(cases.columns) + 20)
    refuse_overwriting(output, [manifest, settings if isinstance(settings, str | Path) else None])
    with open_journal(output, recipe) as journal:
        for message in cases.warnings():
            warn(message)
        missing = [scan for scan in cases.scans if not journal.has(scan)]
        reused = len(cases.scans) - len(missing)
        progress(reused, len(cases.scans))
        with closing(run_all(partial(measure, recipe), missing, jobs, scheduler)) as results:
            for done, (scan, result) in enumerate(results, reused + 1):
                journal.put(scan, msgspec.msgpack.decode(result, type=Record) if result else _crashed(scan))
                progress(done, len(cases.scans))
        assembly = Assembly(cases, recipe, journal)
        run = {
            "manifest": relative(manifest, output.parent),
            "perturb": perturb,
            "seed": seed,
            "reading": asdict(reading),
        }
        rows, failures = _write(output, assembly, run)
    return Summary(output, assembly.settings, rows, len(missing), reused, failures)


def _crashed(scan: Scan) -> Record:
    return Record([Outcome([failed_row(request.segment, _CRASHED)]) for request in scan.requests])


def _write(output: Path, assembly: Assembly, run: dict[str, Any]) -> tuple[int, list[Failure]]:
    """Write the table and its provenance; give the number of rows, and the failures."""
    failures, count = [], 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal count
        for entry, row in assembly.rows():
            count += 1
            if row["status"] == "failed":
                failures.append(Failure(entry.line, row["patient"], row["segment"], row["notes"]))
            yield row

    if not assembly.any_measured and output.exists():
        entry, row = next(assembly.rows())
        raise InputError(f"Every case failed, so {output} is left as it was. Line {entry.line}: {row['notes']}")
    cases = [{"line": entry.line, "inputs": own.inputs, "image": own.image} for entry, own in assembly.outcomes()]
    write_table(output, assembly.columns, rows(), describe_run(assembly.settings) | {"batch": run, "cases": cases})
    return count, failures
