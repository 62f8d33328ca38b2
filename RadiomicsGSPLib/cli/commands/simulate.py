import sys
from pathlib import Path
from typing import Any

import click

from ..options import PATH, settings_options
from ..study import JOBS, SEED, progress_bar


@click.command("simulate", short_help="Write the features of the fractal paper's synthetic textures.")
@click.option("--count", default=1000, show_default=True, help="Textures to make.")
@click.option("--dimensions", default=2, show_default=True, help="2 for squares, 3 for cubes.")
@click.option("--size", default=64, show_default=True, help="Side in voxels, from 32 to 256.")
@click.option("-o", "--output", type=PATH, required=True, help="Table to write: .csv, .xlsx or .json.")
@settings_options
@SEED
@JOBS
def command(output: Path, **options: Any) -> None:
    """Make autoregressive textures with Gaussian blobs and extract their features, by default with fractal-paper."""
    from ...io.atomic import refuse_overwriting
    from ...io.tables import check_table_path, write_table
    from ...study.simulation import simulate

    refuse_overwriting(check_table_path(output), [options["settings"]])
    with progress_bar("Simulating") as progress:
        table = simulate(progress=progress, **options)
    write_table(output, list(table.columns), table.to_dict("records"), table.attrs["provenance"])
    failed = table[table["status"] == "failed"]
    click.echo(f"Wrote {len(table)} textures to {output}")
    if len(failed):
        click.echo(f"{len(failed)} failed, the first because: {failed['notes'].iloc[0]}", err=True)
        sys.exit(1)
