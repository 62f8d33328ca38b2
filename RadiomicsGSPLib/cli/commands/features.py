from pathlib import Path

import click

from ..options import PATH, settings_options


@click.command("features")
@settings_options
@click.option("-o", "--output", type=PATH, help="Table to write: .csv, .xlsx or .json.")
def command(preset: str | None, settings: Path | None, overrides: tuple[str, ...], output: Path | None) -> None:
    """The columns that some settings give, with their meanings.

    With no preset, those of generic. For single-slice images, add --set dimensions=2.
    """
    from ...core.settings import Settings
    from ...features.catalogue import DICTIONARY_COLUMNS, dictionary

    entries = dictionary(Settings.load(preset, settings, overrides))
    if output:
        from ...io.tables import write_table

        write_table(output, DICTIONARY_COLUMNS, entries)
        click.echo(f"Wrote {len(entries):,} features to {output}.")
        return
    for entry in entries:
        facts = ", ".join(filter(None, [entry["unit"], f"IBSI {entry['ibsi_id']}" * bool(entry["ibsi_id"])]))
        click.echo(f"{click.style(entry['name'], bold=True)}{f'  ({facts})' * bool(facts)}\n    {entry['definition']}")
