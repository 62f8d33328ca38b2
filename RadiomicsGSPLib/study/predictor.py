"""A fitted model: its file, and its predictions for new patients."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from ..core.errors import InputError
from ..core.text import listing
from ..core.version import __version__
from ..io.atomic import replacing
from .learning import Recipe, Sample, learn, selected_columns, with_sites
from .lesions import VARIANTS, Lesions, Source, open_table

FORMAT = 1
MAX_BYTES = 2**30
_TRUSTED = [
    "RadiomicsGSPLib.study.combat.ComBat",
    "RadiomicsGSPLib.study.selectors.LassoSelector",
    "RadiomicsGSPLib.study.selectors.PointBiserialSelector",
    "RadiomicsGSPLib.study.selectors.RedundancyFilter",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
]
"""The only types that a model file may hold, besides those that skops itself vouches for."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A scikit-learn pipeline, and what a table must look like for it."""

    pipeline: Pipeline
    columns: list[str]
    """The pipeline's input, in order."""
    features: list[str]
    """Those of ``columns`` that the classifier uses; a table needs no others."""
    options: dict[str, Any]
    settings_hash: str
    method: str
    """Like ``settings_hash``, what all training rows had in that column; empty if there is no such value."""

    @classmethod
    def fitted(cls, columns: list[str], sample: Sample, recipe: Recipe, options: dict[str, Any], rows: Lesions) -> Self:
        preparation, (classifier,) = learn(sample, recipe)
        features = [columns[index] for index in selected_columns(preparation)]
        shared = (values[0] if len(values) == 1 else "" for values in map(rows.distinct, ("settings_hash", "method")))
        return cls(Pipeline([*preparation.steps, ("classify", classifier)]), columns, features, options, *shared)

    def probabilities(self, values: np.ndarray, sites: np.ndarray | None) -> np.ndarray:
        """Of the positive class, from the values of ``features``."""
        wide = np.full((len(values), len(self.columns)), np.nan)
        wide[:, pd.Index(self.columns).get_indexer(self.features)] = values
        return self.pipeline.predict_proba(with_sites(wide, sites))[:, 1]

    def _probe(self) -> np.ndarray:
        """The probabilities of made-up rows, by which a loaded model shows that it still computes the same."""
        medians = self.pipeline["impute"].statistics_[pd.Index(self.columns).get_indexer(self.features)]
        values = medians + (np.abs(medians) + 1e-3) * np.sin(np.outer(np.arange(8), np.arange(len(medians)) + 1)) / 2
        sites = np.array(self.pipeline["combat"].sites_[:1] * 8) if self.options["combat"] else None
        return self.probabilities(values, sites)

    def save(self, path: str | Path) -> None:
        """Write a skops file: arrays and a list of types, which unlike a pickle holds no code to run."""
        from zipfile import ZIP_DEFLATED

        from sklearn import __version__ as sklearn_version
        from skops.io import dump

        versions = f"RadiomicsGSP {__version__} and scikit-learn {sklearn_version}"
        content = {"model_format": FORMAT, "versions": versions, "probe": self._probe(), "predictor": vars(self)}
        with replacing(Path(path)) as scratch:
            dump(content, scratch, compression=ZIP_DEFLATED)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a model file, or the folder that ``model`` wrote."""
        from skops.io import load

        path = Path(path) / "model.skops" if Path(path).is_dir() else Path(path)
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):  # the probe decides
                content = load(path, trusted=_TRUSTED)
            if content["model_format"] > FORMAT:
                raise InputError(
                    f"{path} has model format {content['model_format']}, and this version reads up to {FORMAT}. "
                    "Update RadiomicsGSP."
                )
            predictor = cls(**content["predictor"])
            if not np.allclose(predictor._probe(), content["probe"], atol=1e-6):
                raise InputError(
                    f"{path} predicts otherwise here than with {content['versions']}, which saved it. "
                    "Install those versions, or run 'model' again."
                )
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
        except Exception as error:  # skops passes on whatever a damaged archive or a changed estimator raises
            raise InputError(
                f"{path} is not a usable model ({error}). Give the model.skops that 'model' wrote, or run it again."
            ) from error
        return predictor


def predict(model: Predictor | str | Path, table: Source) -> pd.DataFrame:
    """Each row's probability of the positive class. A row that cannot be predicted has ``status`` failed."""
    predictor = model if isinstance(model, Predictor) else Predictor.load(model)
    options, lesions = predictor.options, _rows_for(predictor, table)
    empty = np.isnan(lesions.values)
    usable = ~empty.all(axis=1)
    probability = np.full(len(lesions), np.nan)
    if usable.any():
        sites = lesions.texts(options["combat"])[usable] if options["combat"] else None
        probability[usable] = predictor.probabilities(lesions.values[usable], sites)
    names = np.array(predictor.features)
    notes = [f"{listing(names[gaps])} empty: training median used" if gaps.any() else "" for gaps in empty]
    labels = filter(None, map(lesions.table.find, ("patient", "image", "segment", *VARIANTS, options["by"] or "")))
    return pd.DataFrame(
        {column: lesions.texts(column) for column in labels}
        | {
            "line": np.array(lesions.table.lines)[lesions.rows],
            "probability": probability,
            "prediction": np.where(usable, np.array(options["classes"])[1 * (probability >= options["threshold"])], ""),
            "status": np.where(usable, "ok", "failed"),
            "notes": np.where(usable, notes, "every feature that the model uses is empty"),
        }
    )


def _rows_for(predictor: Predictor, source: Source) -> Lesions:
    """The rows of the model's segmentation method, once it is sure that their features mean what the model's did."""
    table = open_table(source)
    if not table.rows:
        raise InputError(f"{table.path} has column names but no rows.")
    rows = np.arange(len(table.rows))
    lesions = Lesions(table, rows, predictor.features, np.empty((len(rows), 0)), rows)
    if (method := predictor.method) and table.find("method"):
        lesions = lesions.without(lesions.texts("method") != method, f"the model takes the method '{method}' only")
    if expected := predictor.settings_hash:
        if not table.find("settings_hash"):
            raise lesions.refusal(
                f"it has no settings_hash column to show that it was extracted with the model's settings ({expected}). "
                "Keep that column."
            )
        hashes = lesions.texts("settings_hash")
        failed = lesions.texts("status") == "failed" if table.find("status") else False
        if (other := (hashes != expected) & ~(failed & (hashes == ""))).any():
            raise lesions.refusal(
                f"other settings than the model's ({expected}) made {lesions.lines(other)} ({hashes[other][0]}). "
                "Extract again, giving the training table's provenance file to --settings."
            )
    if absent := [name for name in predictor.features if not table.find(name)]:
        raise lesions.refusal(f"the model needs {listing(absent)}. Extract with the training table's settings.")
    values = np.column_stack([lesions.numbers(name) for name in predictor.features])
    return Lesions(table, lesions.rows, predictor.features, values, lesions.rows)
