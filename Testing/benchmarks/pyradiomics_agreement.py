"""Compare our PyRadiomics presets and parameter files with a real PyRadiomics, value by value.

python Testing/benchmarks/pyradiomics_agreement.py --python PYTHON_WITH_PYRADIOMICS [--patients 51]
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from RadiomicsGSPLib import extract

SARCOMAS = Path(__file__).resolve().parents[3] / "shared" / "data" / "sts" / "nifti"
PSMA = yaml.safe_load((Path(__file__).parent / "psma-paper.yaml").read_text())
MESH = ("MeshVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity")
WIDTHS = {"PET": 0.25, "CT": 25, "MR_T1": 25}
THEIRS = """
import json, sys, radiomics
from radiomics.featureextractor import RadiomicsFeatureExtractor
radiomics.setVerbosity(50)
parameters, image, mask = json.load(sys.stdin)
parameters["setting"]["additionalInfo"] = False
print(json.dumps({k: float(v) for k, v in RadiomicsFeatureExtractor(parameters).execute(image, mask).items()}))
"""


def runs(modality):
    """Per comparison, PyRadiomics' parameters and the arguments of our ``extract``."""
    width = WIDTHS[modality]
    yield "psma-paper", PSMA, {"preset": "psma-paper"}
    default = {"setting": {"binWidth": width}}
    yield "pyradiomics", default, {"preset": "pyradiomics", "overrides": {"bins.width": width}}
    types = {name: {} for name in ("Original", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")}
    others = {"setting": {"binCount": 32}, "imageType": types | {"LoG": {"sigma": [3]}, "Wavelet": {"level": 2}}}
    yield "every filter", others, {"settings": others}


def theirs(python, cache, parameters, image, mask):
    if not cache.exists():
        job = json.dumps([parameters, str(image), str(mask)])
        done = subprocess.run([python, "-c", THEIRS], input=job, text=True, stdout=subprocess.PIPE, check=True)
        cache.write_text(done.stdout)
    return json.loads(cache.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True)
    parser.add_argument("--patients", type=int, default=51)
    parser.add_argument("--keep", type=Path, help="folder in which PyRadiomics' results are kept for the next run")
    arguments = parser.parse_args()
    folder = arguments.keep or Path(tempfile.mkdtemp())
    print("| Settings | Images | Values | Within 1e-3 | Worst scan | Mesh features within | Others beyond 1e-3 |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for modality in WIDTHS:
        images = sorted(SARCOMAS.glob(f"*/{modality}_image.nii.gz"))[: arguments.patients]
        for name, parameters, ours in runs(modality):
            total, mesh, beyond, worst = 0, 0.0, Counter(), 1.0
            for image in images:
                mask = image.with_name(f"{modality}_mask.nii.gz")
                cache = folder / f"{name}-{image.parent.name}-{modality}.json"
                expected, result = (
                    theirs(arguments.python, cache, parameters, image, mask),
                    extract(image, mask, **ours),
                )
                assert list(expected) == result.columns[7:], "the names or their order differ"
                errors = {k: abs(result.rows[0][k] - v) / max(abs(v), 1e-9) for k, v in expected.items()}
                off = [key for key, error in errors.items() if not error <= 1e-3]
                beyond.update("mesh" if key.endswith(MESH) else key.split("_")[0] for key in off)
                total, worst = total + len(errors), min(worst, 1 - len(off) / len(errors))
                mesh = max(mesh, *(errors[f"original_shape_{feature}"] for feature in MESH))
            others = ", ".join(f"{image} {count}" for image, count in beyond.most_common(5) if image != "mesh")
            share = 1 - beyond.total() / total
            print(
                f"| {name} | {len(images)} {modality} | {total:,} | {share:.2%} | {worst:.1%} | {mesh:.2%} | {others} |"
            )


if __name__ == "__main__":
    main()
