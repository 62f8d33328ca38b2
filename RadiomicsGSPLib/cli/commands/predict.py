import csv
import sys
from pathlib import Path

import click

from ...core.errors import InputError
from ..options import PATH


@click.command("predict", short_help="Apply a saved model to a new table.")
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@click.option("-o", "--output", type=PATH, help="Table to write: .csv, .xlsx or .json. By default CSV is printed.")
def command(model: Path, table: Path, output: Path | None) -> None:
    """Give each row of TABLE its probability under MODEL: the folder that 'model' wrote, or its model.json."""
    from ...io.atomic import refuse_overwriting
    from ...io.tables import check_table_path, write_table
    from ...io.tables.conventions import provenance_path, quote_formula
    from ...report.folder import RECORD, recorded_files
    from ...study.predictor import Predictor, predict

    if output:
        refuse_overwriting(check_table_path(output), (table, provenance_path(table), model))
        if output.name == RECORD or (output.exists() and any(map(output.samefile, recorded_files(output.parent)[1]))):
            raise InputError(f"{output} belongs to the study in that folder. Give another name.")
    predictor = Predictor.load(model)
    predictions, options = predict(predictor, table), predictor.options
    if output:
        write_table(output, list(predictions.columns), predictions.to_dict("records"))
    else:
        cells = predictions.astype(object).where(predictions.notna(), "").to_numpy()
        rows = ([quote_formula(str(cell)) for cell in row] for row in (predictions.columns, *cells))
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    failed = (predictions["status"] == "failed").sum()
    click.echo(f"The probability is that of {options['outcome']} being '{options['classes'][1]}'.", err=True)
    method = f"; the model takes {predictor.scope} only" if predictor.levels else ""
    click.echo(f"{len(predictions) - failed} rows predicted, {failed} failed{method}.", err=True)
    sys.exit(1 if failed else 0)
