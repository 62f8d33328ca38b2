"""A manifest in, one table out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import InputError, SettingsError
from ..core.helpers import dismiss
from ..core.identity import LESION
from ..core.notes import Option
from ..core.settings.model import Overrides, Source
from ..core.workers import Lost, Progress, Results, check_jobs, in_processes, with_retry
from ..extraction.provenance import describe_run, describe_settings, versions
from ..features.catalogue import plan
from ..io.options import DEFAULTS, ReadOptions
from ..io.outputs import Writer
from ..io.tables import TableSource, table_files, table_paths
from ..processing.perturbation import MILD, Perturbation
from .assembly import Assembly
from .cluster import on_dask
from .journal import Journal, open_journal
from .links import private_file, private_path, shareable
from .manifest import Case, Manifest, read_manifest, with_partners
from .measuring import measure_case
from .options import BatchOptions
from .quality.page import Cards, thumbnail
from .records import Outcome, Record, failed_row
from .summary import Failure, Summary

HOUR = 3600


def batch(
    manifest: TableSource,
    output: str | Path,
    preset: str | None = None,
    settings: Source = None,
    *,
    overrides: Overrides = (),
    channels: Mapping[str, Source] | None = None,
    methods: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    perturb: int = 0,
    perturbation: Perturbation = MILD,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
    report: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = None,
    warn: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Measure every line of a manifest and write one table, in manifest order. A failed case is a row with its reason.

    Called again, it computes only the scans that are missing or changed.

    Parameters
    ----------
    manifest
        A CSV or XLSX file, or a DataFrame, with the columns ``image`` and ``mask``. Paths start at the file's folder;
        for a DataFrame, at the current folder.
    output
        The table to write: ``.csv``, ``.xlsx`` or ``.json``.
    preset, settings, overrides
        As for ``Settings.load``.
    channels
        A preset or settings for single channels, as in ``{"ct": "ct.yaml"}``. They replace the three above.
    methods
        Measure every line by each of these segmentation methods, such as ``manual`` and ``max41``.
    jobs
        Processes to use; by default one for each core. With a ``scheduler``, it limits the scans in flight.
    scheduler
        The address of a Dask scheduler to run on.
    timeout
        Seconds after which a scan fails; by default an hour, and one more for each perturbed copy.
    perturb, perturbation, seed
        How many perturbed copies of each lesion to add, how much to perturb them, and the seed of the draws.
    reading
        How to read every line's files. Values that belong to one patient go into ``read_`` columns.
    report
        An HTML page to write as well, with a picture of each scan and its flags, worst first.
    overwrite
        Replace a table even if it is not an unchanged output of ``batch``.
    progress
        Called with the scans done and their total; a report's pictures are then added to both.
        It may raise to stop the run.
    warn
        Hears of missing files before any work starts, and of scans that are given up.

    Examples
    --------
    >>> summary = batch("manifest.csv", "features.csv", preset="pet", overrides={"families": "pet"})
    >>> summary.failures
    []
    """
    check_jobs(jobs)
    if timeout is not None and not timeout > 0:
        raise SettingsError(f"The timeout must be a positive number of seconds, not {timeout}.")
    if perturbation != MILD and not perturb:
        message = "The amounts of perturbation have no effect without copies. Ask for some with {perturb}."
        raise SettingsError(message, code="no_copies", perturb=Option("perturb", 2))
    listed, output = read_manifest(manifest, reading, [methods] if isinstance(methods, str) else methods), Path(output)
    named = {request.channel for case in listed.cases for request in case.requests}
    options = BatchOptions.resolve((preset, settings, overrides), channels or {}, named, perturb, perturbation, seed)
    if any(each.derived and each.regions_from != "own" for each in options.possible):
        listed = with_partners(listed)
    writer = Writer("batch", overwrite, _inputs(listed, settings, *(channels or {}).values()))
    width = len(plan(options.possible[0]).columns) + len(listed.columns) + 30
    writer.check(*table_paths(output, width), private_path(output), Path(report) if report else None)
    seconds = timeout or HOUR * (perturb + 1)
    run = partial(on_dask, scheduler) if scheduler else in_processes
    dismiss()  # the workers will have the cores
    with open_journal(output, options) as journal:
        for message in listed.warnings():
            warn(message)
        missing = [case for case in listed.cases if not journal.has(case)]
        total, reused = len(listed.cases), len(listed.cases) - len(missing)
        if progress:
            progress(reused, total)
        with closing(with_retry(run, partial(measure_case, options), missing, jobs, seconds)) as results:
            for done, (case, result) in enumerate(results, reused + 1):
                if isinstance(result, Lost):
                    error = _why_lost(result, seconds)
                    warn(f"{case.image}: {error}")
                    journal.put(case, Record([Outcome([failed_row(each.segment, error)]) for each in case.requests]))
                else:
                    journal.put(case, msgspec.msgpack.decode(result, type=Record))
                if progress:
                    progress(done, total)
        assembly = Assembly(listed, options, journal)
        cards = Cards()
        rows, failures, flags = _write(writer, output, assembly, _provenance(assembly, options, reading), cards)
        if report:
            _add_pictures(cards, listed, journal, partial(with_retry, run, jobs=jobs, seconds=seconds), progress)
            writer.write([(Path(report), cards.html())])
    excluded = len({entry.line for entry in listed.entries if entry.excluded})
    commonest = next(iter(assembly.channels.values()))
    return Summary(output, commonest.settings, rows, len(missing), reused, failures, flags, excluded)


def _inputs(manifest: Manifest, *settings: Source) -> list[Any]:
    masks = [request.mask for case in manifest.cases for request in case.requests]
    files = [source for source in settings if isinstance(source, str | PathLike)]
    return [manifest.path, *files, *(case.image for case in manifest.cases), *masks]


def _add_pictures(
    cards: Cards, manifest: Manifest, journal: Journal, run: Callable[..., Results], progress: Progress
) -> None:
    """They are kept with the finished scans, so a second run draws only what has changed."""
    anatomy = cards.anatomy_of()
    tasks = {
        card.case: (
            manifest.cases[card.case],
            card.cells["unit"],
            manifest.cases[anatomy[card.case]] if card.case in anatomy else None,
        )
        for card in cards.cards.values()
    }

    def shown(task: tuple[Case, str, Case | None]) -> list[Case]:
        return [task[0], task[2] or task[0]]

    missing = [task for task in tasks.values() if not journal.picture(shown(task))]
    with closing(run(thumbnail, missing)) as results:
        for done, (task, picture) in enumerate(results, 1):
            journal.put_picture(shown(task), b"" if isinstance(picture, Lost) else picture)
            if progress:
                progress(len(manifest.cases) + done, len(manifest.cases) + len(missing))
    for card in cards.cards.values():
        card.picture = journal.picture(shown(tasks[card.case])) or b""


def _why_lost(lost: Lost, seconds: float) -> InputError:
    if lost is Lost.CRASHED:
        message = "The worker process died twice on this scan: it crashed, or ran out of memory."
        return InputError(message, code="crashed")
    message = f"This scan was given up after the time limit of {seconds:g} s. If it needs longer, raise the timeout."
    return InputError(message, code="timed_out")


def _provenance(assembly: Assembly, options: BatchOptions, reading: ReadOptions) -> dict[str, Any]:
    """The settings at the top are those of the commonest channel. If there are several, ``channels`` has them all."""
    run = {
        "perturb": options.perturb,
        "perturbation": asdict(options.perturbation),
        "seed": options.seed,
        "reading": {name: shareable(name, value) for name, value in asdict(reading).items()},
    }
    provenance = {"batch": run, "identity": assembly.identity_columns}
    provenance |= describe_run(next(iter(assembly.channels.values())).settings)
    if len(assembly.channels) > 1:
        provenance["channels"] = {name: describe_settings(own.settings) for name, own in assembly.channels.items()}
    cases = []
    for entry, outcome, used in assembly.outcomes():
        elsewhere = {"versions": used} if used and used != versions() else {}
        cases.append({"line": entry.line, "inputs": outcome.inputs, "image": outcome.image, **elsewhere})
    return provenance | {"cases": cases}


def _write(
    writer: Writer, output: Path, assembly: Assembly, provenance: dict[str, Any], cards: Cards
) -> tuple[int, list[Failure], dict[str, list[str]]]:
    """Write the table, its provenance and its private file; give the number of rows, the failures and the flags."""
    count, failures = 0, []
    flags: dict[str, dict[str, None]] = {}

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal count
        for entry, row, reason in assembly.rows():
            count += 1
            cards.add(entry, row)
            if row["status"] == "failed" and not entry.excluded and row.get("voxels") != 0:  # 0: an empty core
                region = "" if row["region"] == LESION else f"{row['region']}: "
                failures.append(Failure(entry.line, row["patient"], row["segment"], region + (reason or row["notes"])))
            for code in row["flags"].split():
                flags.setdefault(code, {})[row["patient"]] = None
            yield row

    if not assembly.any_measured and output.exists():
        for entry, row, reason in assembly.rows():
            if not entry.excluded:
                raise InputError(
                    f"Every case failed, so {output} is left as it was. Line {entry.line}: {reason or row['notes']}"
                )
    table = table_files(output, assembly.columns, rows(), provenance)
    writer.write([*table, private_file(output, assembly.links(output))])
    return count, failures, {code: list(patients) for code, patients in flags.items()}
