from pathlib import Path
from typing import Any

import click

from ...study.simulation.options import SimulationOptions
from ..options import JOBS, OVERWRITE, PATH, settings_options
from ..progress import ProgressBar
from ..study import declared_options


@click.command("simulate", short_help="Write the features of the fractal paper's synthetic textures.")
@declared_options(SimulationOptions)
@click.option("-o", "--output", type=PATH, required=True, help="Table to write: .csv, .xlsx or .json.")
@settings_options
@OVERWRITE
@JOBS
def command(output: Path, overwrite: bool, **options: Any) -> None:
    """Make autoregressive textures with Gaussian blobs and extract their features, by default with fractal-paper."""
    from ...io.outputs import Writer
    from ...io.tables import frame_files, table_paths
    from ...study.simulation.textures import simulate

    writer = Writer("simulate", overwrite, [options["settings"]])
    writer.check(*table_paths(output))
    with ProgressBar("textures") as progress:
        table = simulate(progress=progress, **options)
    writer.write(frame_files(output, table, table.attrs["provenance"]))
    failed = table[table["status"] == "failed"]
    click.echo(f"Wrote {table['patient'].nunique()} textures to {output}")
    if len(failed):
        click.echo(f"{len(failed)} failed, the first because: {failed['notes'].iloc[0]}", err=True)
        raise click.exceptions.Exit(1)
