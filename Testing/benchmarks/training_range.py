"""How often a saved model refuses a sound new value, and how often it lets one in the wrong unit pass.

python Testing/benchmarks/training_range.py TABLE

TABLE is lesions.csv of docs/tutorial.md. Each feature is tried alone, as in a model that has no other.
"""

import sys

import numpy as np
import pandas as pd

from RadiomicsGSPLib.study.modelling.guards import FAR_OUTSIDE, OUTSIDE, beyond

TRAINING, SPLITS = 30, 10

if __name__ == "__main__":
    features = pd.read_csv(sys.argv[1]).query("method == 'manual' and perturbation == 0").filter(regex="^original_")
    rng, found = np.random.default_rng(0), []
    for values in (features.to_numpy()[rng.permutation(len(features))].T for _ in range(SPLITS)):
        for known, new in zip(values[:, :TRAINING], values[:, TRAINING:], strict=True):
            if np.isfinite(known).any():
                span, new = (np.nanmin(known), np.nanmax(known)), new[np.isfinite(new)]
                failing = {f"fails, times {gain:g}": beyond(gain * new, *span, *FAR_OUTSIDE) for gain in (1, 1e3, 1e-3)}
                found.append(pd.DataFrame(failing | {"flagged, times 1": beyond(new, *span, *OUTSIDE)}))
    print(pd.concat(found).mean().map("{:.2%}".format).to_string())
