"""How often ``predict`` stops or flags a sarcoma's feature as outside the training range.

python Testing/benchmarks/study_range.py

The 51 sarcomas are split ten times into 30 training and 21 new patients. Each feature of the preset pet is tried alone.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from RadiomicsGSPLib import batch
from RadiomicsGSPLib.study.modelling.guards import examine
from RadiomicsGSPLib.study.modelling.training_set import TrainingSet
from RadiomicsGSPLib.study.options import TableOptions
from RadiomicsGSPLib.study.table.reading import read_lesions

SARCOMAS = sorted((Path(__file__).resolve().parents[3] / "shared/data/sts/nifti").glob("STS_*"))
TRAINING = 30


def shares(training, new):
    """For each feature, the shares of the new rows that fail, and that are flagged."""
    for name, span in TrainingSet.of(training, training.names, (), ()).ranges.items():
        alone = replace(new, names=[], values=new.values[:, :0]).with_features([name])
        alone = alone.take(~np.isnan(alone.values[:, 0]))
        if len(alone):
            doubts = examine(alone, TrainingSet({name: span}))
            yield doubts.failed.mean(), doubts.having("outside_training_range").mean()


def main():
    lines = [(one.name, one / "PET_image.nii.gz", one / "PET_mask.nii.gz") for one in SARCOMAS]
    with tempfile.TemporaryDirectory() as folder:
        manifest = pd.DataFrame(lines, columns=["patient", "image", "mask"])
        table = batch(manifest, Path(folder, "table.csv"), preset="pet").to_dataframe()
    lesions, random = read_lesions(table, TableOptions()), np.random.default_rng(0)
    splits = [random.permutation(len(lesions)) for _ in range(10)]
    print("| New values times | Fail | Flagged |")
    for factor in (1, 1000, 0.001):
        scaled = table.copy()
        scaled[lesions.names] *= factor
        new = read_lesions(scaled, TableOptions())
        found = [one for rows in splits for one in shares(lesions.take(rows[:TRAINING]), new.take(rows[TRAINING:]))]
        print("| {} | {:.2%} | {:.2%} |".format(factor, *np.mean(found, axis=0)), flush=True)


if __name__ == "__main__":
    main()
