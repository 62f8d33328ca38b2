import csv
import sys
from pathlib import Path

import click

from ..options import OVERWRITE, PATH
from ..wording import worded


@click.command("predict", short_help="Apply a saved model to a new table.")
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@click.option("-o", "--output", type=PATH, help="Table to write: .csv, .xlsx or .json. By default CSV is printed.")
@OVERWRITE
def command(model: Path, table: Path, output: Path | None, overwrite: bool) -> None:
    """Give each row of TABLE its probability under MODEL: the folder that 'model' wrote, or its model.json."""
    from ...io.outputs import Writer
    from ...io.tables import frame_files, table_paths
    from ...io.tables.conventions import provenance_path, quote_formula
    from ...study.modelling.prediction import predict
    from ...study.modelling.predictor import NAME, Predictor
    from ...study.record import refuse_study_file

    writer = Writer("predict", overwrite, [table, provenance_path(table), model, model / NAME])
    if output:
        refuse_study_file(output)
    writer.check(*table_paths(output))
    predictor = Predictor.load(model)
    predictions = predict(predictor, table)
    if output:
        writer.write(frame_files(output, predictions))
    else:
        cells = predictions.astype(object).where(predictions.notna(), "").to_numpy()
        rows = ([quote_formula(str(cell)) for cell in row] for row in (predictions.columns, *cells))
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    failed = (predictions["status"] == "failed").sum()
    for note in predictions.attrs["notes"]:
        click.echo(f"Note: {worded(note)}", err=True)
    click.echo(predictor.outcome.meaning, err=True)
    click.echo(f"{len(predictions) - failed} rows predicted, {failed} failed.", err=True)
    if failed:
        raise click.exceptions.Exit(1)
