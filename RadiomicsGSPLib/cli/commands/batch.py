import logging
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options import PATH, settings_options
from ..reading import reading_options

if TYPE_CHECKING:
    from ...cohort.batch import Summary

_LISTED = 20


@click.command("batch", short_help="Features of every scan in a manifest, resumably.")
@click.argument("manifest", type=PATH)
@settings_options
@click.option("-o", "--output", type=PATH, required=True, help="Table to write: .csv, .xlsx or .json.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Processes to use; by default all cores.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://127.0.0.1:8786.")
@click.option(
    "--perturb", type=click.IntRange(0), default=0, metavar="N", help="Add N perturbed copies of each lesion."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed of the perturbations.")
@reading_options
def command(manifest: Path, output: Path, **options: Any) -> None:
    """Measure every line of MANIFEST and write one table. Run it again to compute only what is missing or changed.

    MANIFEST is a CSV or XLSX file with the columns image and mask, whose paths are relative to it. It may have
    patient, segment (or Label) and method; other columns pass through to the table.
    """
    if options["scheduler"]:  # Dask logs tracebacks for a lost connection, which is reported once, in plain words
        logging.getLogger("distributed.client").disabled = logging.getLogger("distributed.utils").disabled = True
    previous = signal.signal(signal.SIGTERM, lambda *_: _stop(signal.SIGTERM))
    try:
        from ...cohort.batch import batch
        from ..scan_progress import ScanProgress

        with ScanProgress() as shown:
            summary = batch(manifest, output, progress=shown.update, warn=shown.warn, **options)
    except KeyboardInterrupt as stop:
        click.echo("Stopped. Finished scans are kept: run the same command to go on.", err=True)
        raise click.exceptions.Exit(128 + (stop.args or [signal.SIGINT])[0]) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    _print(summary)
    if summary.failures:
        raise click.exceptions.Exit(1)


def _stop(number: int) -> None:
    raise KeyboardInterrupt(number)


def _print(summary: "Summary") -> None:
    click.echo(
        f"Wrote {summary.path}: {summary.rows:,} rows, {len(summary.failures):,} failed. "
        f"Scans: {summary.computed:,} computed, {summary.reused:,} kept from an earlier run."
    )
    failures = list(dict.fromkeys(summary.failures))
    for line, patient, segment, reason in failures[:_LISTED]:
        click.echo(f"Failed: {', '.join(filter(None, [f'line {line}', patient, segment]))}: {reason}")
    if len(failures) > _LISTED:
        click.echo(f"And {len(failures) - _LISTED:,} more: see the table's status and notes.")
